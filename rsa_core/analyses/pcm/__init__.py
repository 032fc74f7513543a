"""Pattern component models: the likelihood of the patterns under a second moment."""
