"""The classifiers that are blended. Each is plain arrays, with `probabilities(points)`."""
