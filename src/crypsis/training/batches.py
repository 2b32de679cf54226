"""The steps of a run and their batches. A batch depends only on the seed and its step, so a run resumes exactly."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import Literal, NamedTuple, get_args

import numpy as np
import torch
from torch import Tensor

from crypsis.common.errors import CrypsisError
from crypsis.data.datasets import Kind
from crypsis.data.labels import BACKGROUND, OBJECT
from crypsis.models.preprocessing import Shape
from crypsis.runtimes.devices import memory_format
from crypsis.training.augment import Others, augment
from crypsis.training.corpus import Corpus
from crypsis.training.crops import Random
from crypsis.training.scene import Scene
from crypsis.training.settings import Settings

PhaseName = Literal["frozen", "tuned", "relabelled"]
PHASES: tuple[PhaseName, ...] = get_args(PhaseName)
SORTED_TOGETHER = 12  # batches, whose photos are regrouped by shape


@dataclass(frozen=True)
class Step:
    """One update of the network: its place in the run, its input size and its photos."""

    phase: PhaseName
    epoch: int  # from 1, within the phase
    epochs: int
    fraction: float  # of the phase, done before this step
    size: int
    indices: list[int]
    ends_epoch: bool

    @property
    def cost(self) -> float:
        """Roughly in proportion to its time, for the progress bar."""
        share = 1 if self.phase != "frozen" else 0.7 if self.epoch == 1 else 0.2  # the first epoch fills the cache
        return len(self.indices) * (self.size / 224) ** 2.3 * share


class Sample(NamedTuple):
    """A scene in the shape of its batch."""

    scene: Scene
    flipped: bool  # whether it is still to be mirrored


@dataclass
class Batch:
    """The scenes of one step, as tensors."""

    images: Tensor  # N×3×H×W, normalised
    labels: Tensor  # N×1×H×W uint8, as in `Scene`
    kinds: list[str]
    flipped: list[bool]
    unlabelled: Tensor | None = None  # N×1×H×W uint8, as in `Scene`

    def rows(self, *kinds: str) -> list[int]:
        """The rows whose photos are of these kinds."""
        return [row for row, kind in enumerate(self.kinds) if kind in kinds]

    def classes(self, row: int) -> tuple[Tensor, Tensor]:
        """Two 1×H×W bool tensors: the pixels that a photo's label calls object, and background."""
        label = self.labels[row]
        if self.kinds[row] == "scribble":
            return label == OBJECT, label == BACKGROUND
        unlabelled = 0 if self.unlabelled is None else self.unlabelled[row]
        return label > 128, label.int() + unlabelled <= 128


def automatic_epochs(phase: PhaseName, photos: int) -> int:
    """Fewer passes over more photos: tuning makes 11 over 100, and 5 over 1,000."""
    return int(np.clip(round((25 if phase == "frozen" else 50) * photos**-0.335), 2, 30))


def epoch_share(settings: Settings, name: str, kind: Kind) -> float:
    """The chance that an epoch holds this photo."""
    if kind in ("empty", "present"):
        return settings.presence_share
    return 1 if fnmatchcase(name, settings.favour) else settings.other_share


def check_favour(settings: Settings, names: list[str]) -> None:
    """Refuses a `favour` pattern that matches none of the names of the labelled training photos."""
    if not any(fnmatchcase(name, settings.favour) for name in names):
        raise CrypsisError(
            f'bad setting: favour = "{settings.favour}" matches no labelled training photo; '
            f"their names have no suffix and look like {names[0]}, and case counts"
        )


def _epoch_order(shares: dict[int, float], least: int, random: Random) -> list[int]:
    """The photos of an epoch. Where chance draws fewer than `least`, others fill it up."""
    shuffled = random.permutation(list(shares)).tolist()
    drawn = [i for i in shuffled if shares[i] == 1 or random.random() < shares[i]]
    return drawn if len(drawn) >= least else list(dict.fromkeys(drawn + shuffled))[:least]


def _batches(order: list[int], batch: int, aspects: Mapping[int, float] | None, random: Random) -> list[list[int]]:
    """The photos of an epoch in batches; with `aspects`, in batches of like shape.

    Photos without an aspect go to any batch, so that no shape comes to mean "empty".
    """
    if aspects:
        anyone = random.choice(list(aspects.values()), len(order))
        ranks = {i: aspects.get(i, other) * random.uniform(0.9, 1.1) for i, other in zip(order, anyone, strict=True)}
        runs = (
            order[start : start + SORTED_TOGETHER * batch] for start in range(0, len(order), SORTED_TOGETHER * batch)
        )
        order = [index for run in runs for index in sorted(run, key=ranks.__getitem__)]
    batches = [order[start : start + batch] for start in range(0, len(order), batch)]
    return [*(batches[place] for place in random.permutation(len(batches) - 1)), batches[-1]] if aspects else batches


def plan(
    settings: Settings, shares: dict[int, float], size: int, processes: int, aspects: Mapping[int, float] | None = None
) -> list[Step]:
    """Every step of a run. `shares` has each training photo's chance to be in an epoch, and `size` is the model's."""
    steps = []
    for number, name in enumerate(PHASES):
        phase = getattr(settings, name)
        epochs = automatic_epochs(name, len(shares)) if phase.epochs == "auto" else phase.epochs
        sizes = [min(side, size) for side in phase.sizes] or [size]
        for epoch in range(epochs):
            random = np.random.default_rng([settings.seed, number, epoch])
            by_shape = aspects if settings.keep_aspect and name != "frozen" else None
            batches = _batches(_epoch_order(shares, processes, random), settings.batch, by_shape, random)
            if len(batches) > 1 and len(batches[-1]) < processes:  # every process needs a photo
                batches[-2:] = [batches[-2] + batches[-1]]
            side = sizes[-1 - (epochs - 1 - epoch) * len(sizes) // epochs]
            for place, batch in enumerate(batches):
                fraction = (epoch + place / len(batches)) / epochs
                steps.append(Step(name, epoch + 1, epochs, fraction, side, batch, place == len(batches) - 1))
    return steps


class Sampler:
    """Makes batches from a corpus."""

    def __init__(self, corpus: Corpus, settings: Settings, training: list[int], stride: int) -> None:
        self.corpus, self.settings, self.stride = corpus, settings, stride
        self.empties = [index for index in training if corpus.kinds[index] == "empty"]
        complete = sorted(set(training).intersection(corpus.complete))
        self.others = Others(*(partial(self._pick, pool) if pool else None for pool in (self.empties, complete)))

    def samples(self, step: Step, indices: list[int], mapper: Callable[..., Iterable[Sample]] = map) -> list[Sample]:
        """These photos, changed at random as the step's phase allows. `mapper` does the work, as `map` does."""
        shape = self._shape(step)

        def sample(index: int) -> Sample:
            random = np.random.default_rng([self.settings.seed, PHASES.index(step.phase), step.epoch, index])
            flip = random.random() < self.settings.augment.flip
            scene, preprocessing = self.corpus[index], self.corpus.preprocessing
            if step.phase == "frozen":  # cached features allow no change but the flip
                return Sample(scene.resized(preprocessing, shape), flip)
            chances, keep_aspect = self.settings.augment, self.settings.keep_aspect
            return Sample(augment(scene, chances, preprocessing, shape, random, self.others, keep_aspect), flip)

        return list(mapper(sample, indices))

    def plain_samples(self, indices: list[int], size: int) -> list[Sample]:
        """These photos at size×size, and otherwise unchanged."""
        return [Sample(self.corpus[i].resized(self.corpus.preprocessing, Shape(size, size)), False) for i in indices]

    def _shape(self, step: Step) -> Shape:
        """The same in every process, as it depends on the whole step alone."""
        settings = self.settings
        if step.phase == "frozen" or not (settings.keep_aspect or settings.least_size < 1):
            return Shape(step.size, step.size)
        random = np.random.default_rng([settings.seed, step.epoch, *step.indices])
        strides = np.arange(np.ceil(settings.least_size * step.size / self.stride), step.size // self.stride + 1)
        aspects = [self.corpus.aspects[index] for index in step.indices if index in self.corpus.aspects]
        aspect = np.median(aspects) if settings.keep_aspect and aspects else 1
        # Every second size is enough, and each new shape costs time and memory.
        return Shape.like(float(aspect), int(random.choice(strides[::-2])) * self.stride, self.stride)

    def _pick(self, pool: list[int], random: Random) -> Scene:
        return self.corpus[int(random.choice(pool))]

    def stacked(self, samples: list[Sample], device: torch.device) -> Batch:
        """The samples as tensors on a device. They go there as bytes, which are a quarter of the floats."""
        scenes, flips = [sample.scene for sample in samples], [sample.flipped for sample in samples]

        def stack(planes: list[np.ndarray]) -> Tensor:
            pixels = torch.from_numpy(np.stack([np.atleast_3d(plane) for plane in planes])).to(device)
            mirrored = torch.tensor(flips, device=device).view(-1, 1, 1, 1)
            return torch.where(mirrored, pixels.flip(2), pixels).permute(0, 3, 1, 2)

        preprocessing = self.corpus.preprocessing
        mean, std = torch.tensor([preprocessing.mean, preprocessing.std], device=device) * preprocessing.scale
        images = (stack([scene.rgb for scene in scenes]) - mean.view(3, 1, 1)) / std.view(3, 1, 1)
        images = images.contiguous(memory_format=memory_format(device))
        batch = Batch(images, stack([scene.label for scene in scenes]), [scene.kind for scene in scenes], flips)
        if any(scene.unlabelled is not None for scene in scenes):
            batch.unlabelled = stack([np.zeros_like(s.label) if s.unlabelled is None else s.unlabelled for s in scenes])
        return batch
