"""Errors, progress, atomic files and threads: what every other folder uses."""
