"""The products that fits use: dense, symmetric, matrix-free and sparse."""
