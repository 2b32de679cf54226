"""`crypsis --version`."""

from importlib.metadata import version

from typer import Exit


def show(asked: bool) -> None:
    """Prints the version, and how the default model runs on this machine. It downloads nothing."""
    if not asked:
        return
    from crypsis.models import hub
    from crypsis.models.card import read_card
    from crypsis.models.registry import DEFAULT_MODEL, locate
    from crypsis.runtimes.choosing import candidates, open_runtime, remembered_choice
    from crypsis.runtimes.model import Model
    from crypsis.runtimes.runtime import Wish

    print(f"crypsis {version('crypsis')}", flush=True)
    path = locate(DEFAULT_MODEL)
    model = Model(path, read_card(path))
    choice = remembered_choice(model, Wish())
    if not choice and model.card.hub and hub.cached(model.card.hub):
        choice = open_runtime(model, Wish(), many=False).choice
    if choice:
        print(f"runtime: {choice.runtime} {version(choice.runtime)}")
        print(f"precision: {choice.precision}\ndevice: {choice.device}")
    else:
        ways = "; ".join(map(str, candidates(model, Wish())))
        print(f"runtime, precision and device: the first prediction takes the fastest of {ways}")
    raise Exit
