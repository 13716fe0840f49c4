"""From rows and numbers to figures."""
