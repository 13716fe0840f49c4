"""One family of codes a module; each has `build(config) -> Code`."""
