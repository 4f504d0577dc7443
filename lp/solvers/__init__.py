"""From weights and labels to F."""
