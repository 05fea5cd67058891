defaults:
  - submitit_slurm

cpus_per_task: 2
mem_gb: 4
timeout_min: 240
array_parallelism: 64
max_num_timeout: 20  # a job that reaches timeout_min is requeued, and resumes
