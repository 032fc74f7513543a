"""Plots, and the report that holds them."""
