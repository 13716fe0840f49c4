"""Convolutional image classifiers (Galanti et al.)."""
