"""Neural channel decoders (Adiga et al.)."""
