"""Whether two sweeps agree within noise."""
