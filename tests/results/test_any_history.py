"""Whatever a user does with cards and commands, and wherever a run is killed, nothing is lost, doubled or misdrawn."""

import csv
import json
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

import crypsis
from crypsis.common.files import file_hash
from crypsis.results.pictures import Kind
from tests.helpers import contents, records
from tests.results import toy
from tests.results.kills import killed_after

PLACES = st.sampled_from(["card", "other"])
NAMES = ["a.bmp", "b.bmp", "c.bmp", "site/a.bmp", "clip.avi"]
THRESHOLDS = st.sampled_from([None, 0.2, 0.5, 0.7, 1.0])
REPORTS = st.sampled_from(["", "csv", "html", "coco,megadetector"])
KILLS = st.none() | st.integers(0, 24)
ALL_SAVES = "masks,overlays,cutouts,probs"


class Season(RuleBasedStateMachine):
    """The model is what the files hold, and what the folder has ever been seen to hold."""

    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp()).resolve()
        self.out = self.root / "out"
        self.numbers = {}  # of each content, by its hash
        self.results = Counter()  # how many inputs with each content had results when last seen
        self.pictures = Counter()  # the same, for each content and kind of picture
        self.threshold, self.reports, self.model = 0.5, set(), "a"

    def teardown(self):
        shutil.rmtree(self.root)

    def put(self, path):
        number = len(self.numbers)
        path.parent.mkdir(parents=True, exist_ok=True)
        written = toy.put(self.root / path.name, number).replace(path)  # a new file, as editors write
        self.numbers[file_hash(written)] = number

    def files(self, *places):
        return sorted(path for place in places for path in (self.root / place).rglob("*.*"))

    @initialize(
        cards=st.tuples(*[st.lists(st.sampled_from(NAMES), min_size=1, max_size=3, unique=True)] * 2), kill=KILLS
    )
    def two_cards(self, cards, kill):
        for place, names in zip(("card", "pocket"), cards, strict=True):
            for name in names:
                self.put(self.root / place / name)
        self.predict(["card"], None, "", kill, False, False, "auto", "masks,overlays")

    @rule(first=PLACES, second=st.sampled_from(["other", "pocket"]))
    def swap_or_rename_cards(self, first, second):
        for origin, target in ((first, "hand"), (second, first), ("hand", second)):
            if (self.root / origin).exists():
                (self.root / origin).rename(self.root / target)

    @precondition(lambda self: len(self.numbers) < 64)
    @rule(place=PLACES, name=st.sampled_from(NAMES))
    def edit_or_add_a_photo(self, place, name):
        self.put(self.root / place / name)

    @rule(place=PLACES, names=st.permutations(NAMES[:-1]), action=st.sampled_from(["swap", "copy", "delete"]))
    def rearrange_photos(self, place, names, action):
        first, second, hand = (self.root / place / name for name in (*names[:2], "hand"))
        (self.root / place / "site").mkdir(parents=True, exist_ok=True)
        if action == "swap":
            for origin, target in ((first, hand), (second, first), (hand, second)):
                if origin.exists():
                    origin.rename(target)
        elif first.exists():
            second.unlink(missing_ok=True)
            if action == "copy":
                shutil.copy2(first, second)

    @rule(
        places=st.lists(PLACES, min_size=1, unique=True),
        threshold=THRESHOLDS,
        reports=REPORTS,
        kill=KILLS,
        other_model=st.sampled_from([False, False, False, True]),
        prune=st.sampled_from([False] * 7 + [True]),
        backend=st.sampled_from(["auto", "faster"]),
        save=st.sampled_from(["masks", ALL_SAVES]),
    )
    def predict(self, places, threshold, reports, kill, other_model, prune, backend, save):
        places = [place for place in places if self.files(place)]
        if not places:
            return
        if other_model:
            self.model, save = "b" if self.model == "a" else "a", ALL_SAVES + ",thumbnails"
        options = {"model": self.model, "save": save, "report": reports, "threshold": threshold, "backend": backend}
        finished = None
        with killed_after(kill):
            sources = [self.root / place for place in places]
            finished = toy.predict(*sources, out=self.out, overwrite=other_model, prune=prune, **options)
        self.after(finished is not None, threshold, reports, prune)
        if finished is not None:
            assert not finished.summary.errors
            self.check_predicted(places, prune)
            before = contents(self.out)
            toy.predict(*sources, out=self.out, model=self.model, save="", opened=toy.never)
            assert contents(self.out) == before

    @rule(place=PLACES, kill=KILLS)
    def take_the_other_card_and_predict(self, place, kill):
        self.swap_or_rename_cards(place, "pocket")
        self.predict([place], None, "", kill, False, False, "auto", "masks")

    @precondition(lambda self: (self.out / "run.json").exists())
    @rule(threshold=THRESHOLDS, reports=REPORTS, kill=KILLS)
    def report(self, threshold, reports, kill):
        finished = False
        with killed_after(kill):
            toy.report(reports, threshold, self.out)
            finished = True
        self.after(finished, threshold, reports, prune=False)

    def after(self, finished, threshold, reports, prune):
        if not (finished or (self.out / "run.json").exists()):
            return
        run = json.loads((self.out / "run.json").read_text())
        asked = self.threshold if threshold is None else threshold, self.reports | set(filter(None, reports.split(",")))
        stored = run["options"]["threshold"], set(run["reports"])
        assert stored == asked or (not finished and stored == (self.threshold, self.reports))
        (self.threshold, self.reports), self.model = stored, run["model"]

        before = contents(self.out)
        results = list(crypsis.open_results(self.out))
        assert contents(self.out) == before
        self.check_nothing_is_lost_or_doubled(results, prune)
        for result in results:
            self.check_pictures(result, finished)
        if finished:
            self.check_folder(results)

    def check_nothing_is_lost_or_doubled(self, results, prune):
        assert len({(result.source.file, result.source.sha256, result.frame) for result in results}) == len(results)
        firsts = [result for result in results if not result.frame]
        now = Counter(result.source.sha256 for result in firsts)
        copies = Counter(map(file_hash, self.files("card", "other")))
        assert all(count <= max(self.results[content], copies[content]) for content, count in now.items())
        pictures = Counter(
            (result.source.sha256, kind) for result in firsts for kind in Kind if self.picture(result, kind)
        )
        if not prune:
            assert now >= self.results and pictures >= self.pictures
        self.results, self.pictures = now, pictures

    def picture(self, result, kind):
        """Its file, if there is one. After a kill it may still have its earlier name."""
        if picture := result.picture(kind):
            names = filter(None, (result.source.name, result.source.moving_from))
            ending = picture.removeprefix(f"{kind}/{result.source.name}")
            paths = (self.out / kind / (name + ending) for name in names)
            return next((path for path in paths if path.is_file()), None)
        return None

    def check_pictures(self, result, finished):
        number, source = self.numbers[result.source.sha256], result.source
        animal = toy.animal(number, result.method.model)
        assert result.score == toy.score(number) and bool(result.objects) == (result.score >= self.threshold)
        for kind in (Kind.OVERLAYS, Kind.THUMBNAILS):
            if path := self.picture(result, kind):
                assert toy.number_of(toy.read(path)) == number
        if (path := self.picture(result, Kind.PROBS)) and Kind.PROBS not in source.outdated:
            assert ((toy.read(path) > 127) == animal).all()
        if path := self.picture(result, Kind.MASKS):
            mask = toy.read(path) > 0
            assert not mask.any() or any((mask == toy.animal(number, model)).all() for model in "ab")
        if finished:
            shown = animal & bool(result.objects)
            assert ((toy.read(self.out / result.mask) > 0) == shown).all()
            if (path := self.picture(result, Kind.CUTOUTS)) and Kind.CUTOUTS not in source.outdated:
                assert ((toy.read(path)[..., 3] > 0) == shown).all()
            there = Path(source.file).is_file() and file_hash(Path(source.file)) == source.sha256
            assert (source.whereabouts == "present") == there
            assert not there or source.outdated <= {Kind.PROBS}

    def check_folder(self, results):
        """No stray file, the plain lines agree with the store, and every report is there and up to date."""
        files = {"csv": "results.csv", "html": "gallery.html", "coco": "coco.json", "megadetector": "megadetector.json"}
        pictures = {result.picture(kind) for result in results for kind in Kind}
        assert set(contents(self.out)) - pictures == {"run.json", "results.jsonl", *map(files.get, self.reports)}
        expected = [(result.path, result.mask, len(result.objects)) for result in results]
        assert [(line["path"], line["mask"], len(line["objects"])) for line in records(self.out)] == expected
        if "csv" in self.reports:
            rows = csv.DictReader((self.out / "results.csv").read_text("utf-8-sig").splitlines())
            assert [(row["path"], row["mask"], int(row["objects"])) for row in rows] == expected
        if "html" in self.reports:
            assert f'"threshold": {self.threshold}' in (self.out / "gallery.html").read_text()
        if "megadetector" in self.reports:
            images = json.loads((self.out / "megadetector.json").read_text())["images"]
            assert len({image["file"] for image in images}) == len(images)
            for image in images:
                if Path(image["file"]).is_file():
                    assert image["detections"][0]["conf"] == toy.score(self.numbers[file_hash(Path(image["file"]))])

    def check_predicted(self, places, prune):
        results = list(crypsis.open_results(self.out))
        for file in self.files(*places):
            own = [result for result in results if result.path == str(file) and result.source.whereabouts == "present"]
            assert len(own) == (toy.FRAMES if file.suffix == ".avi" else 1)
            for result in own:
                plain = file.relative_to(self.root).with_suffix("").parts[1:]
                assert result.method.model == self.model and not result.source.outdated
                name, _, number = result.source.name.partition("~")
                assert name == "/".join(plain) and len(number) <= 2
                assert all(self.picture(result, kind) for kind in result.source.saved)
        assert not prune or all(result.source.whereabouts == "present" for result in results)


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)


TestSeason = Season.TestCase
TestSeason.settings = settings(max_examples=40, stateful_step_count=16, suppress_health_check=list(HealthCheck))
