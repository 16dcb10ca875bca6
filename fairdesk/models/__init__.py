"""Language models: the protocols, the one sampler, and a file for each engine."""
