"""The output folder: the cache, and the results that are published from it."""
