"""Analyses of how representations change over time."""
