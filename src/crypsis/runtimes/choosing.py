"""The choice of a runtime: the first run times each way on this machine, and keeps the fastest faithful one."""

import hashlib
import json
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, astuple

import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.common.extras import require
from crypsis.common.progress import note
from crypsis.models.card import content_hash
from crypsis.runtimes import cache
from crypsis.runtimes.cache import Prepared
from crypsis.runtimes.faithfulness import is_faithful, probe
from crypsis.runtimes.model import Model
from crypsis.runtimes.runtime import RUNTIMES, Choice, Runtime, Wish, runtime_file

GRAPH_VERSION = 6  # raise it when the prepared graph of an unchanged model file changes
TIMED_RUNS = 4
CLEARLY_SLOWER = 1.5  # than the best so far; such a way is not timed again


def open_runtime(model: Model, wish: Wish, many: bool) -> Runtime:
    """The runtime that this machine remembers for the model, or else the one that wins a trial now."""
    _check_installed(model, wish)
    key = _key(model, wish)
    if not (prepared := cache.recall(key)):
        choices = candidates(model, wish)
        with cache.alone():
            if not (prepared := cache.recall(key)):
                with model.with_graphs() as current:
                    prepared = _best(current, choices)
                if prepared.content or len(choices) > 1:
                    cache.remember(key, prepared)
    return _start(model, prepared, many)


def remembered_choice(model: Model, wish: Wish) -> Choice | None:
    """What `open_runtime` would take without a trial."""
    prepared = cache.recall(_key(model, wish))
    return prepared.choice if prepared else None


def _check_installed(model: Model, wish: Wish) -> None:
    if wish.backend == "openvino" or model.path.suffix == ".xml":
        require("openvino", "OpenVINO")
    if wish.backend == "torch" or (wish.backend == "auto" and wish.device not in ("auto", "cpu")):
        require("train", "Predicting with PyTorch, as on a GPU,")


def _key(model: Model, wish: Wish) -> str:
    machine = [runtime_file(name).fingerprint(wish) for name in RUNTIMES if wish.allows(name)]
    parts = [content_hash(model.path), model.card.options, astuple(wish), machine, GRAPH_VERSION]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def candidates(model: Model, wish: Wish) -> list[Choice]:
    """The ways to run the model here that fit the wish; at least one."""
    ways = [way for name in RUNTIMES if wish.allows(name) for way in runtime_file(name).choices(model, wish)]
    if fitting := [way for way in ways if wish.precision in ("auto", way.precision)]:
        return fitting
    asked = ", ".join(f"--{name} {value}" for name, value in asdict(wish).items() if value != "auto")
    offer = f"it can run as {'; '.join(map(str, ways))}" if ways else "leave those options out"
    raise CrypsisError(f"{model.path.name} cannot run here with {asked}; {offer}")


@contextmanager
def _naming_faults(model: Model, choice: Choice) -> Iterator[None]:
    try:
        yield
    except (CrypsisError, OSError, MemoryError):
        raise
    except Exception as error:  # each library has classes of its own
        cause = " ".join(str(error).split())[-200:]
        raise CrypsisError(
            f"{model.path} does not start with {choice} ({cause}); is it damaged, or is memory short?"
        ) from error


def _prepare(model: Model, choice: Choice) -> Prepared:
    with _naming_faults(model, choice):
        return Prepared(choice, runtime_file(choice.runtime).prepare(model, choice))


def _start(model: Model, prepared: Prepared, many: bool = False) -> Runtime:
    with _naming_faults(model, prepared.choice):
        return runtime_file(prepared.choice.runtime).start(model, prepared.choice, prepared.content, many)


def _best(model: Model, choices: list[Choice]) -> Prepared:
    """The fastest way whose outputs match the most exact one's. A way that fails here is passed over."""
    if len(choices) == 1:
        return _prepare(model, choices[0])
    image = probe(model.card)
    exact = candidates(model, Wish(device="cpu"))[0]
    expected = _start(model, _prepare(model, exact))(image)
    note("Finding the fastest way to run this model here (once)")
    best, best_seconds, faults = None, math.inf, []
    for choice in reversed(choices):  # the likely winners first, so that the others are soon seen to be slower
        try:
            prepared = _prepare(model, choice)
            seconds = _seconds(_start(model, prepared), image, expected, CLEARLY_SLOWER * best_seconds)
        except Exception as error:  # another way may still work
            faults.append(f"{choice}: {error}")
            continue
        if seconds < best_seconds:
            best, best_seconds = prepared, seconds
    if not best:
        raise CrypsisError(f"{model.path.name} does not run as asked ({faults[0]}); try other options")
    return best


def _seconds(runtime: Runtime, image: np.ndarray, expected: dict[str, np.ndarray], hopeless: float) -> float:
    if not is_faithful(runtime(image), expected):
        raise CrypsisError("its results differ too much from those in fp32")
    shortest = math.inf
    for _ in range(TIMED_RUNS):
        started = time.perf_counter()
        runtime(image)
        shortest = min(shortest, time.perf_counter() - started)
        if shortest > hopeless:
            break
    return shortest
