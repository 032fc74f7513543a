# Needs the extra "slurm". docs/clusters.md says how to set an account or a partition.
executor: slurm
jobs: 100
# The most cores of one job. A subject's short jobs share one submission of this size.
cores: 2
# Each retry doubles a job's memory and time.
retries: 2
latency-wait: 60
# This works on clusters with and without accounting.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 5
