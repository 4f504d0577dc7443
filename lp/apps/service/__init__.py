"""`labelprop serve`: the labeller over HTTP."""
