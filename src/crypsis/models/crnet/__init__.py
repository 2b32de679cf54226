"""CRNet (He et al., AAAI 2023)."""
