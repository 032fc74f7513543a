# Most jobs are short, and the default scheduler starts a solver for each round of them.
scheduler: greedy
rerun-incomplete: true
# A job's file changes with its settings, data and code, so dates say all.
rerun-triggers: mtime
# rsaflow locks the output folder itself, with locks that a killed run cannot leave behind.
nolock: true
