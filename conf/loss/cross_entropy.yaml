summary: The cross-entropy of the classes, or of each bit
_target_: gbench.training.losses.cross_entropy
