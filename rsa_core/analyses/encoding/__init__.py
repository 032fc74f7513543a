"""Encoding models: ridge regression from features to each channel."""
