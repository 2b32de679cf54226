import time
from pathlib import Path

import numpy as np
import pytest

from crypsis.annotation import retraining
from crypsis.annotation.comparison import Mark, Truth, choose_held_out, compare, mark
from crypsis.annotation.runs import Outcome
from crypsis.common import extras
from crypsis.common.errors import CrypsisError
from crypsis.common.files import write_file
from crypsis.data.datasets import read_dataset
from crypsis.inference.found import Found
from crypsis.models.registry import DEFAULT_MODEL, locate
from crypsis.results.records import Findings
from tests.annotation.sitting import labelling
from tests.helpers import crypsis_run, make_dataset, save, scene


def learn(lesson, report):
    """Stands in for the training, in its process, and does what the setting `does` says."""
    does = lesson.settings["does"]
    if does == "fail":
        raise CrypsisError("no label marks an object")
    write_file(lesson.run / "model.safetensors", locate(DEFAULT_MODEL).read_bytes())
    report("Training…", 1)  # an integer, as the last share can be
    while does == "hang":
        time.sleep(1)
    truths, marks = [Truth(Path(), "mask", [], None)], [Mark(True, None), Mark(does == "well", None)]
    return Outcome(lesson.start, [], compare(truths, marks[:1], marks[1:], lesson.rival))


def trained(folder, does, until=lambda job: not job.running):
    page = labelling(folder, settings={"does": does})
    page.train()
    while not until(page.training):
        time.sleep(0.02)
    return page


def test_only_a_run_that_succeeds_takes_a_number_and_only_a_good_one_comes_into_use(tmp_path, monkeypatch):
    monkeypatch.setattr(retraining, "learn", learn)
    runs = make_dataset(tmp_path.resolve(), 1) / "crypsis-labels/runs"
    trained(tmp_path, "fail")
    assert labelling(tmp_path).training.progress.message == "Training failed: no label marks an object"
    trained(tmp_path, "hang", until=lambda job: job.progress.fraction == 1).close()
    assert labelling(tmp_path).training.progress.state == "interrupted"
    assert trained(tmp_path, "badly").desk.assistant.model == labelling(tmp_path).desk.assistant.model == DEFAULT_MODEL
    assert [run.name for run in runs.iterdir()] == ["1"]


def test_without_the_training_extra_train_says_at_once_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(extras.MODULES, "train", ("a_module_that_is_not_installed",))
    with pytest.raises(CrypsisError, match=r'^Training needs .* "crypsis\[train\]"$'):
        labelling(make_dataset(tmp_path, 1)).train()
    assert not (tmp_path / "crypsis-labels").exists()


def test_a_bad_setting_is_refused_at_the_start(tmp_path):
    assert "epoks" in crypsis_run("annotate", tmp_path, "--port", 0, "--set", "tuned.epoks=1", status=2).stderr


def test_held_out_labels_are_of_both_sorts_and_new_to_the_old_model(tmp_path):
    make_dataset(tmp_path, 15)
    for number in range(5):
        save(tmp_path / f"masks/{number}.png", np.zeros((96, 120), bool))
    examples = read_dataset(tmp_path).examples
    held = {int(example.name) for example in choose_held_out(examples, set(), {})}
    assert sorted(number < 5 for number in held) == [False, False, True]
    assert not held & {int(example.name) for example in choose_held_out(examples, set(map(str, held)), {})}
    bursts = {example.name: str(int(example.name) // 3) for example in examples}
    held = [int(example.name) // 3 for example in choose_held_out(examples, set(), bursts)]
    assert len(held) == 3 and len(set(held)) == 1


@pytest.mark.parametrize("labels", ["masks", "scribbles"])
def test_a_model_is_right_if_it_outlines_the_object_and_no_more(tmp_path, labels):
    truth, mask = Truth.of(read_dataset(make_dataset(tmp_path, 1, (labels,))).examples[0]), scene(0)[1]
    answers = [np.roll(mask, 1, axis=0), np.zeros_like(mask), np.ones_like(mask)]
    marks = [
        mark(truth, Findings.of(Found.from_logits(np.where(one, 4, -4).astype(np.float32), 0.9, 0.5)))
        for one in answers
    ]
    assert [one.right for one in marks] == [True, False, False]
    assert "better than old" in compare([truth], marks[1:2], marks[:1], "old").sentence
    assert "may be chance" not in compare([truth] * 6, marks[1:2] * 6, marks[:1] * 6, "old").sentence
