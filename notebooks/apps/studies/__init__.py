"""The apps' experiments, which `make apps` runs through the notebooks in notebooks/apps/."""
