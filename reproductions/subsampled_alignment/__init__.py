"""A reproduction of Sahin et al., on quantum kernel alignment by sub-sampling."""
