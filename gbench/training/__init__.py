"""What the training of both tasks shares: optimisers, losses, checkpoints and checks of a GPU."""
