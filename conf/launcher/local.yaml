# @package _global_
# Jobs side by side on this machine's cores or GPUs
launcher:
  workers: null # null: one for each core, or for each GPU that jobs use, as far as memory allows
