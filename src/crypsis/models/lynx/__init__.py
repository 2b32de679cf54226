"""Lynx: a DINOv2 encoder with adapters, a light decoder and a presence head."""
