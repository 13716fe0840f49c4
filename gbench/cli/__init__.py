"""The command line: the only package that knows Hydra, or prints."""
