"""One module for each kind of job: read, call, write."""
