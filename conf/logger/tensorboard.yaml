summary: Event files for `tensorboard --logdir runs/jobs`
_target_: gbench.training.loggers.TensorBoard
