"""Writes the references of commands and settings from the code: `python -m docs.tools.references`.

A test fails if the pages in docs/reference/ differ from what this would write.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from typer.main import get_command

from crypsis.cli.commands import app
from crypsis.models.modelfile import network_class
from crypsis.models.registry import ARCHITECTURES
from crypsis.synthesis.settings import TranslatorSettings
from crypsis.training.settings import resolve_settings
from crypsis.training.sizing import FEW_MASKS

FOLDER = Path(__file__).parents[1] / "reference"
NOTICE = "<!-- Generated from the code. To change it, edit the code and run: python -m docs.tools.references -->"
HEADER = ("Setting", "Default", "Meaning")


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def page(*paragraphs: str) -> str:
    """A generated page."""
    return "\n\n".join([NOTICE, *paragraphs]) + "\n"


def with_choices(meaning: str | None, annotation: Any) -> str:
    """The description of an option or a setting, followed by the choices that its type allows, if it lists any."""
    literals = [part for part in (annotation, *get_args(annotation)) if get_origin(part) is Literal]
    choices = [f"`{choice}`" for literal in literals for choice in get_args(literal)]
    return (meaning or "") + (f" Choices: {', '.join(choices)}." if len(choices) > 1 else "")


def argument_name(parameter: Any) -> str:
    """A command's argument as a line of usage shows it."""
    name = parameter.name.upper() + ("..." if parameter.nargs == -1 else "")
    return name if parameter.required else f"[{name}]"


def parameter_row(parameter: Any, annotation: Any) -> list[str]:
    """The names, the default and the meaning of a command's argument or option."""
    is_option = parameter.param_type_name == "option"
    names = [*parameter.opts, *parameter.secondary_opts] if is_option else [argument_name(parameter).strip("[]")]
    if parameter.required:
        default = "required"
    elif is_option and parameter.secondary_opts:
        default = f"`{(parameter.opts if parameter.default else parameter.secondary_opts)[0]}`"
    elif parameter.default is None or parameter.default is False or parameter.default == "":
        default = ""
    else:
        default = f"`{parameter.default}`"
    return [", ".join(f"`{name}`" for name in names), default, with_choices(parameter.help, annotation)]


def commands() -> str:
    """The reference of commands."""
    sections = []
    for name, command in get_command(app).commands.items():
        arguments = [argument_name(one) for one in command.params if one.param_type_name == "argument"]
        types = get_type_hints(command.callback)
        rows = [parameter_row(one, types[one.name]) for one in command.params]
        sections += [
            f"## crypsis {name}",
            command.help,
            f"```\n{' '.join(['crypsis', name, *arguments])} [OPTIONS]\n```",
            table(["Argument or option", "Default", "Meaning"], rows),
        ]
    return page(
        "# Commands",
        "This page lists what `crypsis COMMAND --help` prints. `crypsis --version` prints the version, and how the\n"
        "default model runs on this machine.",
        *sections,
    )


def setting_rows(columns: Sequence[BaseModel], prefix: str = "") -> Iterator[list[str]]:
    """A row for each setting of a section and its subsections: its key, its value in each column, and its meaning."""
    for name, field in type(columns[0]).model_fields.items():
        values = [getattr(column, name) for column in columns]
        if isinstance(values[0], BaseModel):
            if field.description:
                yield [f"**`{prefix}{name}`**", *[""] * len(columns), field.description]
            yield from setting_rows(values, f"{prefix}{name}.")
        elif not isinstance(values[0], dict):  # a network's own switches have a table of their own
            yield [f"`{prefix}{name}`", *map(as_toml, values), with_choices(field.description, field.annotation)]


def as_toml(value: object) -> str:
    """A setting's value as a recipe would give it; nothing if it is not set."""
    if value is None:
        return ""
    return f"`{value:.3g}`" if isinstance(value, float) else f"`{json.dumps(value)}`"


def from_scratch(model: str) -> str:
    """Sentences on the defaults that `--scratch` changes for a model; nothing if it changes none."""
    usual, scratch = (resolve_settings(None, {"model": model, "scratch": flag}) for flag in (False, True))
    few_masks = resolve_settings(None, {"model": model, "scratch": True}, few_masks=True)
    text = ""
    for start, pair in (
        ("With `--scratch`, these defaults differ", [usual, scratch]),
        (f"If the set also has at most {FEW_MASKS} masks and fewer scribbles, these differ too", [scratch, few_masks]),
    ):
        changes = [f"{key} is {new}" for key, old, new, _ in setting_rows(pair) if old != new and key != "`scratch`"]
        text += f"\n{start}: {', '.join(changes)}." if changes else ""
    return text


def settings() -> str:
    """The reference of settings."""
    presets, switches = [], []
    for name, architecture in ARCHITECTURES.items():
        model, card = next(iter(architecture.models.items()))
        presets.append(resolve_settings(None, {"model": model}))
        rows = list(setting_rows([network_class(card).options_type(**card.options)], "network."))
        about = f"`{model}` has the encoder `{card.encoder}`, and a `size` of {card.preprocessing.size}."
        switches += [f"## The switches of {name}", about + from_scratch(model), table(HEADER, rows)]
    return page(
        "# Settings",
        "Give a setting with `--set KEY=VALUE`, as in `--set tuned.epochs=5`, or in a TOML file with `--recipe`.\n"
        "`--set` wins over the recipe, and the recipe over the defaults.",
        "## Training",
        "These are the settings of [`crypsis train`](../training.md). Their defaults depend on the network.",
        table(["Setting", *ARCHITECTURES, "Meaning"], list(setting_rows(presets))),
        *switches,
        "## Camouflaging",
        "These are the settings of [`crypsis camouflage`](../camouflage.md).",
        table(HEADER, list(setting_rows([TranslatorSettings()]))),
    )


PAGES = {FOLDER / "commands.md": commands, FOLDER / "settings.md": settings}

if __name__ == "__main__":
    for path, make in PAGES.items():
        path.write_text(make(), "utf-8", newline="\n")
