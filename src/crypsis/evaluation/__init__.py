"""Metric kernels and results tables."""
