"""What several notebooks share, and the code that turns their results into the report."""
