"""HitNet (Hu et al., AAAI 2023)."""
