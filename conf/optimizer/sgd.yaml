summary: Stochastic gradient descent with momentum
_target_: gbench.training.optimisers.sgd
uses: [momentum]
