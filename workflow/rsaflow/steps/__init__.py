"""One module for each rule of the workflow: read, call the core, write."""
