"""The micro-kernel, packing and tiles that the ladder and the operators share."""
