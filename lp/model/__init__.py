"""The estimators, and what they do before and after the solver."""
