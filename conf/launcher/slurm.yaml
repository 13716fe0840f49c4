# @package _global_
# Slurm job arrays
defaults:
  - override /hydra/launcher: submitit_slurm

launcher:
  partition: null # Slurm's partition; a,b lets Slurm choose
  account: null # Slurm's account
  qos: null # Slurm's quality of service
  time_min: 240 # the minutes for each job, which saves and stops two minutes before the end
  mem_gb: 8 # the memory for each job
  mem_per_cpu: null # such as 2G, with mem_gb set to null
  cpus: 1 # the cores for each job
  gpus: 0 # the GPUs for each job
  array_parallelism: 64 # jobs of one array that may run at once
  max_array: 1000 # a longer sweep is split into several arrays
  requeues: 50 # time-outs that a job may resume from
  wait: true # false submits the jobs and returns

hydra:
  launcher:
    name: gbench
    partition: ${launcher.partition}
    account: ${launcher.account}
    qos: ${launcher.qos}
    timeout_min: ${launcher.time_min}
    mem_gb: ${launcher.mem_gb}
    mem_per_cpu: ${launcher.mem_per_cpu}
    cpus_per_task: ${launcher.cpus}
    gpus_per_node: ${launcher.gpus}
    array_parallelism: ${launcher.array_parallelism}
    max_num_timeout: ${launcher.requeues}
