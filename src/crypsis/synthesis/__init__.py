"""Salient photos into camouflaged training data."""
