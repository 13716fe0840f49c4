"""`gbench search`: trials chosen by their validation errors, and one look at the winner."""
