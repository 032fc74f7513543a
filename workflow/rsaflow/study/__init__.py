"""Finding and checking what the user has: BIDS, sheets, first levels, masks and models."""
