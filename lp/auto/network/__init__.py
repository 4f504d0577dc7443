"""`AutoLabeller` on rows that are also the nodes of a network."""
