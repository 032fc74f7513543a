"""The analyses around RSA, on the same patterns and RDMs."""
