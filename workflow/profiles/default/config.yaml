# Most jobs are short, and the default scheduler starts a solver for each round of them.
scheduler: greedy
rerun-incomplete: true
# A job's output is named by its fingerprint, and its inputs are ancient: nothing else reruns it.
rerun-triggers: mtime
max-checksum-file-size: 0
# rsaflow locks the output folder itself, with locks that a killed run cannot leave behind.
nolock: true
# All but the source cache, which would need a writable home folder.
shared-fs-usage:
  - persistence
  - input-output
  - software-deployment
  - software-deployment-cache
  - sources
  - storage-local-copies
