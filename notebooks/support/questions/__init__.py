"""One module for each of the report's questions: its measurements, figures and findings."""
