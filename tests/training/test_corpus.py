"""What a run makes of its data, up to its first steps."""

import multiprocessing
import sys

import cv2
import numpy as np
import pytest
import torch

import crypsis
from crypsis.common.errors import CrypsisError
from crypsis.data.datasets import Example, read_dataset
from crypsis.models.network import Outputs
from crypsis.models.registry import NAMED
from crypsis.training.batches import Sampler, Step
from crypsis.training.cache import DiskCache
from crypsis.training.corpus import Corpus, gather
from crypsis.training.loading import in_processes
from crypsis.training.objective import mask_terms
from crypsis.training.settings import resolve_settings
from crypsis.training.splitting import held_out
from tests.helpers import TINY, make_dataset, save, scene

QUICK = TINY | {"pretrained": False, "tuned.epochs": 2}


def corpus_of(tmp_path, *roots, empty=()):
    examples = gather(roots, "auto", empty, [])
    return Corpus(examples, NAMED["lynx-small"].preprocessing, True, DiskCache(tmp_path / "cache", 1))


def begin(data, run, **settings):
    """Trains for one step, which ends an epoch and so leaves a checkpoint."""

    def stop(done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        crypsis.train(data, run, "crnet", settings=QUICK | settings, on_progress=stop)


def test_val_validates_and_test_is_left_out(tmp_path):
    for split, count, start in (("train", 20, 0), ("val", 3, 20), ("test", 2, 23)):
        make_dataset(tmp_path / "a" / split, count, start=start)
    corpus = corpus_of(tmp_path, tmp_path / "a", make_dataset(tmp_path / "b", 20, start=30))
    training, validation = ([int(corpus.examples[i].photo.stem) for i in part] for part in corpus.split(0.1))
    assert training[:20] == sorted(range(20), key=str) and len(training) == 38 and not {23, 24} & set(training)
    assert validation[:3] == [20, 21, 22] and len(validation) == 5


def test_the_validation_photos_are_spread_over_the_names_and_stay_the_same(tmp_path):
    examples = [Example(f"{number:03}", tmp_path, "empty") for number in range(50)]
    assert sorted(example.name for example in held_out(examples, 0.1)) == ["000", "010", "023", "031", "042"]


def test_the_public_set_keeps_its_validation_photos(research_data):
    assert len(held_out(read_dataset(research_data / "cod/train").examples, 0.1)) == 131


def test_the_border_gets_no_gradient_through_any_augmentation(tmp_path):
    """The photo is white on the border alone, so it shows where the border has gone."""
    mask = scene(0)[1].astype(np.uint8)
    border = cv2.dilate(mask, np.ones((13, 13), np.uint8)) - mask
    save(tmp_path / "set/images/a.png", 255 * border)
    save(tmp_path / "set/masks/a.png", 255 * border + mask)
    corpus = corpus_of(tmp_path, tmp_path / "set")
    chances = {"augment.turn": 0.5, "augment.colour": 0, "augment.blur": 0, "augment.close_up": 0.3}
    sampler = Sampler(corpus, resolve_settings(None, chances), [0], 14)
    for epoch in range(12):
        batch = sampler.stacked(sampler.samples(Step("tuned", epoch, 12, 0, 112, [0], True), [0]), torch.device("cpu"))
        on_border = batch.images[:, :1] == batch.images[:, :1].max()
        logits = torch.zeros(batch.labels.shape, requires_grad=True)
        terms = mask_terms(Outputs(logits, [logits], logits, logits), [1], batch)
        sum(mean.value for _, mean in terms.values()).backward()
        assert on_border.sum() > 100 and not logits.grad[on_border].any()
        assert (logits.grad[batch.labels == 255] < 0).all() and logits.grad.max() > 0
        assert not any(pixels[on_border[0]].any() for pixels in batch.classes(0))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_worker_processes_make_the_same_samples(tmp_path):
    corpus = corpus_of(tmp_path, make_dataset(tmp_path / "set", 3))
    sampler = Sampler(corpus, resolve_settings(None, {"augment.patchwork": 0.5}), [0, 1, 2], 14)
    jobs = [(Step("tuned", epoch, 6, 0, 112, [0, 1, 2], True), [2, 0]) for epoch in range(6)]
    for job, samples in zip(jobs, in_processes(jobs, sampler, 2), strict=True):
        np.testing.assert_array_equal([s.scene.rgb for s in samples], [s.scene.rgb for s in sampler.samples(*job)])
    assert not multiprocessing.active_children()


def test_a_mask_of_unlabelled_pixels_alone_is_no_empty_scene(tmp_path):
    make_dataset(tmp_path / "set", 3)
    (tmp_path / "set/classes.txt").write_text("background\nanimal\n")
    for number, values in enumerate(([0, 1], [0, 255], [255, 255])):
        save(tmp_path / f"set/masks/{number}.png", np.array(values, np.uint8)[scene(number)[1].astype(int)])
    corpus = corpus_of(tmp_path, tmp_path / "set")
    assert corpus.kinds == {0: "mask", 1: "scribble"} and ((corpus[1].label == 0) == scene(1)[1]).all()


def test_a_run_says_when_it_cannot_learn_blanks_and_names_a_pattern_that_matches_nothing(tmp_path, capsys):
    data = make_dataset(tmp_path / "data", 2)
    with pytest.raises(CrypsisError, match='favour = "night/\\*" matches no.*look like 0'):
        crypsis.train(data, tmp_path / "a", "crnet", settings=QUICK | {"favour": "night/*"})
    begin(data, tmp_path / "a")
    assert "cannot tell blank photos" in (notes := capsys.readouterr().err) and "--empty" in notes
    save(data / "masks/1.png", np.zeros((96, 120), bool))
    begin(data, tmp_path / "b")
    assert "blank photos" not in capsys.readouterr().err


def test_a_run_that_began_without_val_resumes_without_it(tmp_path, capsys):
    make_dataset(tmp_path / "data/train", 2)
    begin(tmp_path / "data", tmp_path / "run")
    make_dataset(tmp_path / "data/val", 1, start=2)
    begin(tmp_path / "data", tmp_path / "run")
    assert "Resuming at step 1 of 2\nTraining on 2 photos and validating on 0" in capsys.readouterr().err
