"""Measuring, plotting and writing up: the report, and the explorer."""
