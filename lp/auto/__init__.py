"""Labelling any table: reading its columns, learning from its labels, and saving the result."""
