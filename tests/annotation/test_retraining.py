import multiprocessing
import sys
from types import SimpleNamespace

import pytest

from crypsis.annotation import retraining
from crypsis.annotation.workspace import Workspace
from crypsis.common import extras
from crypsis.common.errors import CrypsisError
from tests.helpers import make_dataset


@pytest.mark.parametrize("last", [1, 1.0])
def test_a_progress_of_any_number_type_is_not_taken_for_the_model(tmp_path, monkeypatch, last):
    def train(photos, run, model, settings, on_progress):
        for fraction in (0, 0.5, last):
            on_progress(fraction)
        return run / "model.safetensors"

    monkeypatch.setitem(sys.modules, "crypsis.training.start", SimpleNamespace(train=train))
    ours, theirs = multiprocessing.Pipe(duplex=False)
    retraining._train(tmp_path, tmp_path, "lynx-small", {}, theirs)
    run, models = SimpleNamespace(process=SimpleNamespace(join=lambda: None)), []
    retraining.Retraining._follow(run, ours, lambda: None, models.append)
    assert (run.state, run.fraction, models) == ("done", 1, [tmp_path / "model.safetensors"])


def test_without_the_training_extra_train_says_at_once_what_to_install(tmp_path, detector, monkeypatch):
    monkeypatch.setitem(extras.MODULES, "train", ("a_module_that_is_not_installed",))
    workspace = Workspace(make_dataset(tmp_path, 1), None, lambda model: detector, {})
    try:
        with pytest.raises(CrypsisError, match=r'^Training needs .* "crypsis\[train\]"$'):
            workspace.train()
    finally:
        workspace.close()
    assert workspace.training is None and not (tmp_path / "crypsis-labels").exists()
