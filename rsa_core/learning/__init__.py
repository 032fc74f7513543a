"""Networks that learn RDMs. PyTorch is imported only once one is made or trained."""
