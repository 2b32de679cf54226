"""A trained translator: its model file, and its use on a photo."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import safetensors.torch
import torch

from crypsis.common.validation import validated
from crypsis.inference.drawing import fitted
from crypsis.models.card import TRANSLATOR, Card, read_card
from crypsis.models.cyclegan import CycleGan, CycleGanOptions
from crypsis.models.modelfile import write_tensors
from crypsis.models.network import resize
from crypsis.models.preprocessing import Preprocessing

LARGEST_REDRAWN = 1536  # pixels on the longer side, as a plain generator's memory grows with the photo


def preprocessing(crop: int) -> Preprocessing:
    """A translator's preprocessing: to -1..1, and to a square that is larger than the crops as CycleGAN's is."""
    return Preprocessing(round(crop * 286 / 256), "area", mean=(0.5,) * 3, std=(0.5,) * 3)


@dataclass(frozen=True)
class Translator:
    """A trained CycleGAN, with all that is needed to camouflage a photo and to judge the result."""

    gan: CycleGan
    options: CycleGanOptions
    preprocessing: Preprocessing
    thresholds: dict[str, float]  # the highest contrastive index that is kept by default, for each reading of it

    def save(self, path: Path) -> None:
        """Writes it as a model file."""
        options = self.options.model_dump() | {"thresholds": self.thresholds}
        card = Card(TRANSLATOR, "", self.preprocessing, options, licence="that of your training data")
        write_tensors(path, self.gan.state_dict(), card)

    @classmethod
    def load(cls, path: Path) -> "Translator":
        """The translator in a file that `save` wrote."""
        card = read_card(path, translator=True)
        thresholds = card.options.pop("thresholds")
        options = validated(CycleGanOptions, card.options)
        gan = CycleGan(options)
        gan.load_state_dict(safetensors.torch.load_file(path))
        return cls(gan, options, card.preprocessing, thresholds)

    @torch.inference_mode()
    def translate(self, rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """The camouflaged photo, H×W×3 uint8, for an H×W×3 uint8 photo and its H×W bool mask."""
        device, generator = next(self.gan.parameters()).device, self.gan.hide

        def image_batch(pixels: np.ndarray) -> torch.Tensor:
            return torch.from_numpy(self.preprocessing.normalised(pixels))[None].to(device)

        def mask_batch(values: np.ndarray) -> torch.Tensor:
            return torch.from_numpy(values)[None, None].to(device, torch.float32)

        # A change is worked out at the scale of training, and laid over all of the photo's own detail.
        small = self.preprocessing.resized(rgb) if generator.residual else fitted(rgb, LARGEST_REDRAWN)
        small_mask = cv2.resize(mask.astype(np.float32), small.shape[1::-1], interpolation=cv2.INTER_AREA)
        raw = resize(generator.raw_output(image_batch(small), mask_batch(small_mask)), mask.shape)
        image = generator.compose(image_batch(rgb), raw, mask_batch(mask))[0].permute(1, 2, 0)
        return ((image + 1) * 127.5).round().clamp(0, 255).byte().contiguous().cpu().numpy()
