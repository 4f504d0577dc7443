"""All that the explorer knows, with no widget in it.

The `workspace` holds data sets. Each has a source, in `files` or `frames`, which gives its
`contents`. A `session` joins those to the user's `labelling`, the latest outcome of `fitting`, and
an `arrangement` of the rows in the plane. `saving` turns a session into a table.
"""
