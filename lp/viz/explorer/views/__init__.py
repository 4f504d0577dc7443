"""The explorer's widgets. Each view draws the controller's state, and keeps none of its own."""
