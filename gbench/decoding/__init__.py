"""Codes, channels, decoders and their error rates."""
