"""Plots, and the explorer."""
