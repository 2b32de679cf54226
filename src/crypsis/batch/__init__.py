"""Prediction over folders and videos, and its reports."""
