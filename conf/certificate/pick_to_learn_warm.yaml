summary: pick_to_learn, from a first model that is fitted on a tenth of the samples
_target_: gbench.networks.certificates.pick_to_learn.method.PickToLearn
applies_to: [network]
takes_every_builtin: false
start: 0.1
version: 4
