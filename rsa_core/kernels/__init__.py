"""What compiled loops are built with. Each loop stands beside the formula that it serves."""
