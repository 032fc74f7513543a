"""The first-level model: from a time series to patterns and residuals."""
