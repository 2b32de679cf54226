"""Trains the small network that tells an animal's change from wind, sun and rain. It does not depend on any model.

python recipes/change/train.py [FOLD...]

For each fold, it trains without that fold's cameras, reports on them, and writes the layers to `network_file(fold)`.
"""

import json
import sys
from functools import cache

import numpy as np
import torch
from frames import HELD_OUT, labelled_frames, network_file
from torch import nn
from torch.nn import functional

from crypsis.common.files import write_file
from crypsis.inference.cameras.change import COLUMNS, ROWS, differences
from examples import varied

EXAMPLES, EPOCHS, BATCH, CHANNELS, DILATIONS = 7000, 9, 16, 16, (1, 2, 4, 8)
FOLDS = (0, 1, 2, None)


class Network(nn.Module):
    """What `animal_logits` computes."""

    def __init__(self, inputs):
        super().__init__()
        middle = [nn.Conv2d(CHANNELS, CHANNELS, 3, padding=step, dilation=step) for step in DILATIONS]
        self.layers = nn.ModuleList([nn.Conv2d(inputs, CHANNELS, 1), *middle, nn.Conv2d(CHANNELS, 1, 1)])

    def forward(self, features):
        """From N×ROWS×COLUMNS×C to N×ROWS×COLUMNS logits."""
        values = self.layers[0](features.permute(0, 3, 1, 2))
        for layer in self.layers[1:-1]:
            values = values + layer(values.relu())
        return self.layers[-1](values.relu())[:, 0]

    def stored(self):
        """The fields of each `Layer`."""
        return [
            {
                "weights": layer.weight.detach().permute(2, 3, 1, 0).double().numpy().round(3).tolist(),
                "bias": layer.bias.detach().double().numpy().round(3).tolist(),
                "dilation": layer.dilation[0],
            }
            for layer in self.layers
        ]


def zones(boxes):
    """ROWS×COLUMNS: 3 in the middle of a box, 2 in the rest of it, 1 just around it, and 0 for the background."""
    columns, rows = np.meshgrid(np.arange(COLUMNS) + 0.5, np.arange(ROWS) + 0.5)
    zone = np.zeros((ROWS, COLUMNS), np.uint8)
    for box in boxes:
        x0, y0, x1, y1 = np.multiply(box, (COLUMNS, ROWS) * 2)
        across, down = np.abs(columns - (x0 + x1) / 2), np.abs(rows - (y0 + y1) / 2)
        half_width, half_height = max((x1 - x0) / 2, 0.75), max((y1 - y0) / 2, 0.75)
        outside = np.maximum(across - half_width, down - half_height)
        middle = np.hypot(across / half_width, down / half_height) <= 0.8
        zone = np.maximum(zone, np.select([middle, outside <= 0, outside <= 1.5], [3, 2, 1]).astype(np.uint8))
    return zone


def as_tensors(examples):
    """The features, in half precision, and the zones of companies with their boxes."""
    features, targets = [], []
    for company, boxes in examples:
        if found := differences(company):
            features.append(torch.from_numpy(found.features).half())
            targets.append(torch.from_numpy(zones(boxes)))
    return features, targets


def loss_of(logits, zone):
    """Each cell counts, and so do a frame's worst false alarm and the best cell of its animals."""
    logits, zone = logits.flatten(1), zone.flatten(1)
    missed, false = functional.softplus(-logits), functional.softplus(logits) * (zone == 0)
    middles = (missed * (zone == 3)).sum(1) / (zone == 3).sum(1).clamp(min=1)
    best = missed.masked_fill(zone < 2, 99).amin(1) * (zone >= 2).any(1)
    return (0.5 * middles + 0.5 * best + 6 * false.mean(1) + 0.7 * false.topk(4).values.mean(1)).mean()


def train(features, targets):
    """A network that is fitted to these examples."""
    network = Network(features[0].shape[-1]).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, EPOCHS * -(-len(features) // BATCH), pct_start=0.15)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(features)).split(BATCH):
            inputs, zone = (torch.stack([tensors[place] for place in batch]) for tensors in (features, targets))
            axes = [axis for axis, chance in ((1, 0.2), (2, 0.5)) if torch.rand(()) < chance]
            optimiser.zero_grad()
            loss_of(network(inputs.flip(axes).float()), zone.flip(axes)).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 2)
            optimiser.step()
            schedule.step()
    return network


@torch.no_grad()
def report(title, network, examples):
    """Prints what change alone finds."""
    features, zone = map(torch.stack, as_tensors(examples))
    logits, zone = network(features.float()).flatten(1), zone.flatten(1)
    has_animal = (zone >= 2).any(1)
    on_animal, on_blank = logits.masked_fill(zone < 2, -99).amax(1)[has_animal], logits.amax(1)[~has_animal]
    print(
        f"{title}: the peak is on the animal in {(on_animal == logits.amax(1)[has_animal]).float().mean():.1%};",
        f"above 0 on {(on_animal > 0).float().mean():.1%} of animals",
        f"and {(on_blank > 0).float().mean():.1%} of blanks;",
        f"{(on_animal > on_blank.quantile(0.9)).float().mean():.1%} of animals at 10 % of blanks",
        flush=True,
    )


def main(folds):
    """Makes the examples once, and trains a network for each fold."""
    random, frames = np.random.default_rng(0), labelled_frames()
    chances = np.array([(1 if frame.boxes else 2) / np.sqrt(len(frame.burst)) for frame in frames])
    drawn = [frames[place] for place in random.choice(len(frames), EXAMPLES, p=chances / chances.sum())]

    @cache
    def examples_of(fold):
        random = np.random.default_rng(FOLDS.index(fold))
        return as_tensors(varied(random, frame, frames) for frame in drawn if frame.fold == fold)

    for fold in folds:
        torch.manual_seed(0)
        features, targets = zip(*(examples_of(other) for other in FOLDS if other != fold), strict=True)
        network = train(sum(features, []), sum(targets, []))
        write_file(network_file(fold), json.dumps(network.stored(), separators=(",", ":")) + "\n")
        unseen = [frame for frame in frames if frame.fold == fold]
        report(f"Fold {fold}, as taken", network, ((frame.company, frame.boxes) for frame in unseen))
        report(f"Fold {fold}, varied", network, (varied(np.random.default_rng(n), f) for n, f in enumerate(unseen)))


if __name__ == "__main__":
    main([int(fold) for fold in sys.argv[1:]] or [HELD_OUT])
