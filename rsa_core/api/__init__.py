"""Public functions that take paths and images, above both the readers and the mathematics."""
