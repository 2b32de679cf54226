"""Measures of an object: its size and shape, and how well it hides. Each follows a published definition."""
