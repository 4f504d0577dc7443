"""The machine: its facts, compiling, threads, vector instructions, files and progress."""
