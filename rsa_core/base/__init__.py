"""What every part shares: labels, errors, limits, progress and random streams."""
