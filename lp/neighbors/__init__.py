"""Nearest neighbours and nearest centres, for the core and the apps."""
