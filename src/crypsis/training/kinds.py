"""Teaching a trained model its kinds: a ridge classifier on how it sees the labelled objects."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from crypsis.common.errors import CrypsisError, name_some
from crypsis.common.parallel import threaded_map
from crypsis.common.progress import note, progress
from crypsis.data.labels.objects import LabelledObject
from crypsis.inference.detector import Detector
from crypsis.inference.kinds import closest_look, describe
from crypsis.inference.objects import regions_of
from crypsis.inference.regions import Box, Region
from crypsis.inference.search import Guide, View
from crypsis.models.kind_head import KindHead
from crypsis.training.corpus import Corpus

PHOTOS_PER_KIND = 40  # more add little to a linear classifier, and each costs a search
OBJECTS_PER_PHOTO = 8  # of each kind
RIDGE = 0.2  # beside descriptions with a total variance of 1
SHARPNESSES = np.geomspace(1, 30, 40)  # that are tried, from the ridge's outputs to logits


@dataclass(frozen=True)
class Sample:
    """How the model sees one labelled object."""

    description: np.ndarray
    kind: str
    validates: bool


def kinds_by_photo(corpus: Corpus) -> dict[int, set[str]]:
    """The kinds in each photo that has any. It is read before training, so that a bad label wastes none."""

    def read(index: int) -> list[str | None] | CrypsisError:
        frame = corpus.frame_of(index)
        try:
            return [one.kind for one in corpus.examples[index].read_objects((frame.width, frame.height)).objects]
        except CrypsisError as error:
            return error

    photos = [index for index in corpus.kinds if corpus.examples[index].names_kinds and index not in corpus.tiles]
    found, faults, nameless = {}, [], 0
    for index, kinds in zip(photos, threaded_map(read, photos), strict=True):
        if isinstance(kinds, CrypsisError):
            faults.append(str(kinds))
        else:
            found[index], nameless = set(filter(None, kinds)), nameless + kinds.count(None)
    if faults:
        raise CrypsisError(f"these files cannot be used; mend or remove them:{name_some(faults, 50)}")
    if counts := Counter(kind for kinds in found.values() for kind in kinds):
        note(f"Photos of each kind: {', '.join(f'{kind} {count}' for kind, count in sorted(counts.items()))}")
    if nameless:
        note(f"{nameless} objects have no kind; they teach the model to find, but not to name")
    return {index: kinds for index, kinds in found.items() if kinds}


def learn_kinds(
    detector: Detector, corpus: Corpus, kinds: dict[int, set[str]], validation: list[int]
) -> KindHead | None:
    """The head for these photos' kinds. It is tried on the validation photos, and then learns from them too."""
    names = sorted(set().union(*kinds.values()))
    if len(names) < 2:
        return KindHead.of(names, np.zeros((1, 1))) if names else None
    photos, held = _enough_of_each(kinds), set(validation)
    quick = _without_further_looks(detector)
    samples: list[Sample] = []
    with progress("Learning kinds", len(photos)) as advance:
        for index in photos:
            samples += _samples(quick, corpus, index, index in held)
            advance(1)
    trained, tried = ([one for one in samples if one.validates == wanted] for wanted in (False, True))
    if trained and tried:
        head = fitted_head(trained)
        right = sum(head.name(one.description)[0] == one.kind for one in tried)
        note(f"Kinds on validation photos: {right} of {len(tried)} objects named right")
    return fitted_head(samples)


def _enough_of_each(kinds: dict[int, set[str]]) -> list[int]:
    """Photos at random, as long as they hold a kind that has too few."""
    counts: Counter[str] = Counter()
    chosen = []
    for index in np.random.default_rng(0).permutation(sorted(kinds)).tolist():
        if any(counts[kind] < PHOTOS_PER_KIND for kind in kinds[index]):
            chosen.append(index)
            counts.update(kinds[index])
    return chosen


def _without_further_looks(detector: Detector) -> Detector:
    """A detector that takes only the looks which a description needs."""
    rules = detector.card.search
    if rules:
        rules = replace(rules, efforts={"standard": replace(rules.efforts["standard"], again=0, candidates=1, faint=0)})
    return Detector(detector.runtime, replace(detector.card, search=rules))


@dataclass
class _AtObjects(Guide):
    """Leads a search to the labelled objects, and past the tiles that hold none."""

    boxes: list[Box]

    def tiles(self, views: list[View]) -> list[View]:
        return [view for view in views if any(view.box.within(box).area for box in self.boxes)]

    def places(self, frame: Box) -> list[Box]:
        return self.boxes


def _samples(detector: Detector, corpus: Corpus, index: int, validates: bool) -> list[Sample]:
    """Each object is described as the model outlines it, as in prediction, whether its label is a box or a stroke."""
    example = corpus.examples[index]
    photo = detector.read(example.photo)
    annotation = example.read_objects((photo.width, photo.height))
    counts: Counter[str | None] = Counter()
    named = []
    for one in sorted(annotation.objects, key=lambda one: -one.area):
        counts[one.kind] += 1
        named += [one] * bool(one.kind and counts[one.kind] <= OBJECTS_PER_PHOTO)
    seen = detector.search(photo, _AtObjects([Box(*one.box) for one in named]))
    found = [LabelledObject(region.box, region.inside) for region in regions_of(seen.logits, detector.card.objects)]
    on_map = replace(annotation, objects=named, unlabelled=None).resized(*seen.logits.shape[::-1]).objects
    samples = []
    for one in on_map:
        outlined = max(found, key=one.overlap)
        is_mixed = any(other.kind != one.kind and other.overlap(outlined) for other in on_map)
        shown = outlined if 2 * one.overlap(outlined) > min(one.area, outlined.area) and not is_mixed else one
        region = Region(Box(*shown.box), shown.pixels)
        description = describe(seen, region, closest_look(seen, region, None, detector.effort))
        samples.append(Sample(description, str(one.kind), validates))
    return samples


def fitted_head(samples: Sequence[Sample]) -> KindHead:
    """A ridge regression on the kinds, in which a rare kind's objects weigh more.

    Its outputs are scaled to be the logits that fit best when each object is named without having been learnt.
    """
    names = sorted({one.kind for one in samples})
    numbers = np.array([names.index(one.kind) for one in samples])
    descriptions, targets = np.array([one.description for one in samples], float), np.eye(len(names))[numbers]
    mean, spread = descriptions.mean(axis=0), max(np.sqrt(descriptions.var(axis=0).sum()), 1e-6)
    inputs = np.column_stack([(descriptions - mean) / spread, np.ones(len(samples))])
    shares = np.bincount(numbers)[numbers] ** -0.5
    weighted = inputs * (shares / shares.mean())[:, None]
    solution = np.linalg.solve(inputs.T @ weighted + RIDGE * np.eye(inputs.shape[1]), weighted.T)
    weights = solution @ targets
    leverages = np.einsum("nd,dn->n", inputs, solution)[:, None]
    left_out = (inputs @ weights - leverages * targets) / (1 - leverages)
    doubt = 1 / (len(samples) + 2)  # so that a few objects which are all named right do not make the head certain
    softened = targets * (1 - doubt) + doubt / len(names)

    def loss(sharpness: float) -> float:
        logits = sharpness * left_out
        return float((softened * (np.logaddexp.reduce(logits, axis=1, keepdims=True) - logits)).sum())

    weights *= min(SHARPNESSES, key=loss)
    slopes = weights[:-1].T / spread
    return KindHead.of(names, np.column_stack([slopes, weights[-1] - slopes @ mean]))
