"""Losses as pure functions that any network can use.

Unless a docstring says otherwise, tensors are floats. A scribble is a uint8 map of `UNLABELLED`, `OBJECT` and
`BACKGROUND`, from `crypsis.data.labels`.
"""
