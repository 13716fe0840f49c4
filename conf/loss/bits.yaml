summary: A smooth count of wrong bits
_target_: gbench.training.losses.bits
applies_to: [decoder]
