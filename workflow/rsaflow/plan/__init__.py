"""Checking a config against its study, and laying out the jobs."""
