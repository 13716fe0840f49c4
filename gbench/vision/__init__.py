"""Image data sets, networks, their training, and their norms and margins."""
