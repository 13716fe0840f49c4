summary: Adam with decoupled weight decay
_target_: gbench.training.optimisers.adamw
uses: [momentum]
