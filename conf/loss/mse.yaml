summary: The squared distance from the one-hot label
_target_: gbench.training.losses.mse
applies_to: [network]
uses: [reduction]
