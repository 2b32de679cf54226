"""The manual: its guides' commands run as they are printed, and its references are those of the code."""

import csv
import json
import re
import shlex
import shutil
import signal
import webbrowser
from pathlib import Path

import pytest
from typer.testing import CliRunner

import crypsis
from crypsis.cli import training
from crypsis.cli.commands import app
from crypsis.web import app as web
from docs.tools import references
from docs.tools.scenes import meadow, stones, wall_with, with_horse
from tests.cards import HOUR, shoot
from tests.helpers import TINY, TINY_LYNX, as_flags, make_dataset, save

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    """An empty working folder. Servers end as soon as they have started, and the process stays as it is."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(web, "run", lambda _, listener: listener.close())
    monkeypatch.setattr(webbrowser, "open", lambda address: True)
    monkeypatch.setattr(signal, "signal", lambda number, handler: None)
    monkeypatch.setattr(training, "keep_freed_memory", lambda: None)
    for name in ("MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"):
        monkeypatch.setenv(name, "131072")


def blocks(guide, language):
    text = (ROOT / "docs/guides" / guide).read_text("utf-8")
    return [content for marked, content in BLOCK.findall(text) if marked == language]


def follow(guide, **added):
    """Runs a guide's commands, and then its Python. `added` holds further options, by command. Returns their output."""
    added |= {server: ["--port", "0", *added.get(server, [])] for server in ("annotate", "review", "serve")}
    printed = ""
    for line in "".join(blocks(guide, "")).splitlines():
        if line.startswith("crypsis "):
            _, command, *arguments = shlex.split(line)
            result = CliRunner().invoke(app, [command, *arguments, *added.get(command, [])], catch_exceptions=False)
            assert result.exit_code == 0, f"{line}\n{result.output}"
            printed += result.stdout
    for program in blocks(guide, "python"):
        exec(program, {})
    return printed


def table(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def test_from_cards_to_events():
    for camera, ground in (("north", meadow(384, 288)), ("south", stones(384, 288))):
        folder = Path("season", camera, "DCIM/100EK113")
        frames = [with_horse(ground, 20, 90, 170), with_horse(ground, 190, 70, 170), ground]
        for number, (frame, seconds) in enumerate(zip(frames, (0, 1, HOUR), strict=True), 1):
            shoot(folder / f"0101000{number}.JPG", frame.rgb, seconds)
    Path("deployments.csv").write_text(*blocks("camera-traps.md", "csv"))

    follow("camera-traps.md")

    cameras = [(row["camera"], row["events"], row["trap_nights"]) for row in table("results/cameras.csv")]
    assert cameras == [("north", "1", "35"), ("south", "1", "34")]
    assert len(table("results/camtrap-dp/media.csv")) == 6


def test_from_photos_to_measures():
    scene = with_horse(meadow(480, 320), 130, 60, 250)
    for path in ("plots/plot.jpg", "traced/images/plot.jpg"):
        save(Path(path), scene.rgb, quality=95)
    save(Path("traced/masks/plot.png"), scene.mask)

    follow("large-photos.md")

    (found,), (traced,) = table("survey/objects.csv"), table("traced.csv")
    assert float(traced["area"]) == pytest.approx(scene.mask.sum() / 12.5**2, rel=0.01)
    assert float(found["area"]) == pytest.approx(float(traced["area"]), rel=0.25)


def test_from_data_sets_to_a_table():
    shutil.copytree(ROOT / "recipes", "recipes")
    sets = {"TrainDataset": "masks", "S-COD/train": "scribbles", "CAMO": "masks", "NC4K": "masks"}
    for number, (name, labels) in enumerate(sets.items()):
        root = make_dataset(Path("data", name), count=2, kinds=[labels], start=10 * number)
        (root / "images").rename(root / "Imgs")
        (root / labels).rename(root / {"masks": "GT", "scribbles": "Scribble"}[labels])

    follow("research.md", train=as_flags(TINY), predict=["--backend", "onnxruntime"])

    assert len(table("tables/results.csv")) == 4 and r"\textbf" in Path("tables/results.tex").read_text()
    assert json.loads(Path("runs/crnet-no-iv/training.json").read_text())["settings"]["loss"]["inside_view"] == 0


def test_from_labels_to_a_model():
    for seed, kind in enumerate(["crack", "stain", "sound"] * 3):
        root, scene = Path("defects" if seed < 6 else "defects-test"), wall_with(kind, 112, seed)
        save(root / f"images/{seed}.jpg", scene.rgb)
        save(root / f"masks/{seed}.png", scene.mask.astype("uint8") * (1 + seed % 3))
        (root / "classes.txt").write_text("background\ncrack\nstain\n")
    shutil.copy("defects-test/images/6.jpg", "part.jpg")

    printed = follow("own-kinds.md", train=as_flags(TINY_LYNX), predict=["--backend", "torch"])

    assert "crack 2, stain 2" in printed
    assert crypsis.load("defects.onnx").kinds == ("crack", "stain")


@pytest.mark.parametrize("path", references.PAGES, ids=lambda path: path.name)
def test_the_references_are_current(path):
    assert path.read_text("utf-8") == references.PAGES[path](), "run: python -m docs.tools.references"


@pytest.mark.parametrize("page", ["README.md", "CHANGELOG.md"])
def test_links_from_outside_the_site_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)\)", (ROOT / page).read_text("utf-8")):
        assert (ROOT / target).exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", (ROOT / target).read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
