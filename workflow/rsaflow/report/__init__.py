"""Results in words: the report and the methods section."""
