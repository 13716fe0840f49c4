"""Ordered-statistics decoding (Fossorier and Lin), alone or after another decoder."""
