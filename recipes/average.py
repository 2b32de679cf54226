"""The mean of a model and of one that was trained on from it: python recipes/average.py BEFORE AFTER OUT.safetensors

It keeps most of what each has learnt. The card is that of AFTER.
"""

import sys
from pathlib import Path

import numpy as np
import safetensors.numpy

from crypsis.models.card import GRAPHS, read_card, write_model_file
from crypsis.models.registry import locate

before, after = (safetensors.numpy.load_file(locate(model)) for model in sys.argv[1:3])
for name, tensor in after.items():
    if not name.startswith(GRAPHS):
        after[name] = np.mean([before[name], tensor], axis=0, dtype=np.float32).astype(tensor.dtype)
write_model_file(Path(sys.argv[3]), after, read_card(locate(sys.argv[2])))
