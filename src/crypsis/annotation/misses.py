"""What the model has missed, estimated from a random sample of the frames that it called empty."""

import json
import secrets
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from math import ceil, floor, lgamma

import numpy as np

from crypsis.annotation.listing import State, token
from crypsis.annotation.reviewed_folder import ReviewedFolder
from crypsis.annotation.runs import model_name
from crypsis.common.errors import CrypsisError
from crypsis.common.files import write_file
from crypsis.results.records import Result

SAMPLE_FILE = "sample.json"
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Draw:
    """What decides a sample. It is stored, so that drawing again cannot pick a luckier one."""

    seed: int
    size: int
    models: str  # the token of the methods that made the results


@dataclass(frozen=True)
class Sample:
    """A sample, and what its verdicts say so far."""

    population: int  # the frames that the model called empty
    keys: list[str]  # in the order in which they were drawn
    checked: int
    missed: int
    summary: str
    methods: str | None  # a paragraph for a paper, once all are checked


def clopper_pearson(hits: int, trials: int) -> tuple[float, float]:
    """The exact two-sided 95 % confidence interval of a proportion."""

    def upper(most: int) -> float:
        """The proportion at which so few hits have a chance of 2.5 %."""
        counts = np.arange(most + 1)
        ways = np.array([lgamma(trials + 1) - lgamma(count + 1) - lgamma(trials - count + 1) for count in counts])
        low, high = 0.0, 1.0
        for _ in range(50):
            middle = (low + high) / 2
            chance = np.exp(ways + counts * np.log(middle) + (trials - counts) * np.log1p(-middle)).sum()
            low, high = (middle, high) if chance > (1 - CONFIDENCE) / 2 else (low, middle)
        return high

    return 1 - upper(trials - hits), upper(hits)


def _results(folder: ReviewedFolder) -> dict[str, Result]:
    return {key: record for key, record in folder.records.items() if isinstance(record, Result)}


def _models(results: dict[str, Result]) -> str:
    return token(sorted({(method.model_hash, method.effort) for method in {one.method for one in results.values()}}))


def _stored_draw(folder: ReviewedFolder, results: dict[str, Result]) -> Draw | None:
    """None once the photos have been predicted by another model, which may have learnt from the sample."""
    with suppress(FileNotFoundError, ValueError, TypeError):
        draw = Draw(**json.loads((folder.home / SAMPLE_FILE).read_bytes()))
        return draw if draw.models == _models(results) else None
    return None


def draw_sample(folder: ReviewedFolder, size: int, threshold: float) -> None:
    """Draws a sample, or changes the size of the one that there is."""
    results = _results(folder)
    if all(result.at_threshold(threshold).objects for result in results.values()):
        raise CrypsisError("the model called no frame empty at this threshold")
    earlier = _stored_draw(folder, results)
    draw = Draw(earlier.seed if earlier else secrets.randbits(32), size, _models(results))
    write_file(folder.home / SAMPLE_FILE, json.dumps(vars(draw)), durable=True)


def sample_of(folder: ReviewedFolder, threshold: float) -> Sample:
    """The folder's sample at a threshold. Frames that were reviewed before it was drawn take part like any other."""
    results, items = _results(folder), folder.listing.items
    empty = [key for key, result in results.items() if not result.at_threshold(threshold).objects]
    called = f"The model called {len(empty):,} of {len(results):,} frames empty at the threshold {threshold:g}."
    if not (draw := _stored_draw(folder, results)):
        return Sample(len(empty), [], 0, 0, called, None)
    keys = sorted(empty, key=lambda key: token(draw.seed, key))[: draw.size]
    checked = [key for key in keys if items[key].state is not State.NEW]
    # Doubtful frames are often reviewed first, so only an unbroken start of the sample is itself random.
    counted = list(takewhile(lambda key: items[key].state is not State.NEW, keys))
    missed, hits = (sum(bool(items[key].holds_something(threshold)) for key in part) for part in (checked, counted))
    summary = f"{called} You have checked {len(checked):,} of the {len(keys):,} in the sample."
    if not counted:
        return Sample(len(empty), keys, len(checked), missed, summary, None)
    estimate = _estimate(hits, len(counted), len(empty))
    if len(counted) < len(keys):
        so_far = f"{summary}\nSo far, of the first {len(counted):,}, {estimate}"
        return Sample(len(empty), keys, len(checked), missed, so_far, None)

    flagged = [items[key] for key in results.keys() - empty]
    models = ", ".join(sorted({model_name(result.method.model) for result in results.values()}))
    chosen = "all of them" if len(keys) == len(empty) else f"a simple random sample of {len(keys):,} of them"
    methods = (
        f"Crypsis (model {models}, threshold {threshold:g}) classified {len(empty):,} of {len(results):,} frames as "
        f"empty. We checked {chosen} by eye, and {estimate}"
    )
    found = sum(bool(item.holds_something(0)) for item in flagged)
    if found:
        unchecked = sum(item.state is State.NEW for item in flagged)
        methods += " " + _share_of_all(hits, len(keys), len(empty), found, unchecked)
    return Sample(len(empty), keys, len(checked), missed, f"{summary}\nOf these, {estimate}", methods)


def _percent(share: float) -> str:
    return f"{100 * share:.{2 if 0 < share < 0.01 else 1}f} %"


def _missed_frames(hits: int, checked: int, population: int) -> tuple[int, int, int]:
    """The estimate of how many there are in the population, and its interval, within what the sample leaves open."""
    low, high = clopper_pearson(hits, checked)
    fewest, most = max(floor(low * population), hits), min(ceil(high * population), hits + population - checked)
    return round(hits / checked * population), fewest, most


def _estimate(hits: int, checked: int, population: int) -> str:
    rate = f"{hits:,} held an object: a miss rate of {_percent(hits / checked)} among the frames called empty"
    low, high = map(_percent, clopper_pearson(hits, checked))
    rate += f" (95 % Clopper–Pearson interval {low} to {high})"
    if checked == population:
        return f"{rate}."
    frames, fewest, most = _missed_frames(hits, checked, population)
    return f"{rate}, or about {frames:,} missed frames ({fewest:,} to {most:,})."


def _share_of_all(hits: int, checked: int, population: int, found: int, unchecked: int) -> str:
    share, low, high = (_percent(frames / (frames + found)) for frames in _missed_frames(hits, checked, population))
    interval = "" if checked == population else f" ({low} to {high})"
    assumption = f", if the {unchecked:,} flagged frames that we did not check are right" if unchecked else ""
    return f"It thus missed {share}{interval} of all frames with an object{assumption}."
