"""From patterns to distances, and from distances to scores."""
