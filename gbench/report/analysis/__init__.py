"""From rows to numbers: estimates, fits, gains, rankings and comparisons."""
