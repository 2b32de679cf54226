"""The example photo."""

from pathlib import Path

EXAMPLE_PHOTO = Path(__file__).with_name("chelsea.png")  # a cat, by Stefan van der Walt (CC0)
