"""The public functions. The package itself exports them."""
