"""Sets of channels, and the searchlight over them."""
