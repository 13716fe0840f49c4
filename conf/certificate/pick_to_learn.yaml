summary: Fit a kernel model on as few samples as get the rest right, and pay for each
_target_: gbench.networks.certificates.pick_to_learn.method.PickToLearn
applies_to: [network]
takes_every_builtin: false
version: 4
