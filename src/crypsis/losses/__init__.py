"""Losses as pure functions that any network can use."""
