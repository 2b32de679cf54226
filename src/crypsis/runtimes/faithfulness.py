"""Whether one way to run a model gives the results of another, judged on a photo that needs no download."""

import numpy as np

from crypsis.data.example import EXAMPLE_PHOTO
from crypsis.data.photos import read_photo
from crypsis.models.card import Card
from crypsis.models.preprocessing import Shape
from crypsis.models.search_rules import DEFAULT_EFFORT

# The error of each output over its size. Rounding to int8 stays below these, and an overflow does not.
TOLERANCES = {"logits": 0.08, "features": 0.2}


def probe(card: Card) -> np.ndarray:
    """The example photo as the model's input: 3×H×W float32. If the model searches, it is like a close look."""
    rules = card.search
    shape = Shape.like(3 / 2, rules.efforts[DEFAULT_EFFORT].close, rules.stride) if rules else None
    return card.preprocessing(read_photo(EXAMPLE_PHOTO).rgb, shape)


def is_faithful(outputs: dict[str, np.ndarray], expected: dict[str, np.ndarray]) -> bool:
    """Compares the outputs for one image. The features count too, as the map may be blank for any weights."""
    for name in TOLERANCES.keys() & outputs.keys():
        error, size = (np.sqrt(np.mean(np.square(x))) for x in (outputs[name] - expected[name], expected[name]))
        if not error <= TOLERANCES[name] * size:  # also refuses NaN
            return False
    return True
