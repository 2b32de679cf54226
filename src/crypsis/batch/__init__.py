"""Prediction over folders and videos, on this machine or a cluster."""
