summary: A smooth count of failed frames
_target_: gbench.training.losses.frames
applies_to: [decoder]
