summary: Adam
_target_: gbench.training.optimisers.adam
uses: [momentum]
