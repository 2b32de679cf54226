from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import crypsis
from crypsis.batch.update import Request, predict_into, report_on
from crypsis.batch.worker import Worker
from crypsis.models.search_rules import Term
from crypsis.results.pictures import Kind
from crypsis.results.records import Method
from tests.helpers import contents, save
from tests.inference.test_search import discs, toy

METHOD = Method("toy", "toy", None, 1, "auto", "auto", "standard")


def run(photos, out, method=METHOD, threshold=None, overwrite=False):
    def start(settings, _):
        terms = {"peak": Term(0.3), "relative_size": Term(0.8)}
        return Worker(toy(method.effort, settings.threshold, terms), out, settings).run

    request = Request([photos], method, frozenset([Kind.CROPS]), frozenset(), threshold, 0.5, 250, overwrite=overwrite)
    return predict_into(out, request, start)


def test_each_object_has_a_crop_at_full_resolution_which_follows_the_threshold(tmp_path):
    save(tmp_path / "in/two.png", discs(2700, 1800, (600, 1100, 400), (2300, 400, 90)))
    save(tmp_path / "in/none.png", discs(90, 60))
    out = tmp_path / "out"
    run(tmp_path / "in", out)
    assert sorted(contents(out / "crops")) == ["two/object-1.jpg", "two/object-2.jpg"]
    small = np.asarray(Image.open(out / "crops/two/object-2.jpg"))
    assert 205 < min(small.shape[:2]) <= max(small.shape[:2]) < 230
    assert small[108, 108, 0] > 200 and small[:10].max() < 50
    for threshold, names in ((0.9, ["two/object-1.jpg"]), (0.999, []), (0.5, ["two/object-1.jpg", "two/object-2.jpg"])):
        report_on(out, frozenset(), threshold)
        assert sorted(contents(out / "crops")) == names


def test_another_effort_is_another_result(tmp_path):
    save(tmp_path / "in/a.png", discs(90, 60, (40, 30, 15)))
    run(tmp_path / "in", tmp_path / "out")
    with pytest.raises(crypsis.CrypsisError, match="effort"):
        run(tmp_path / "in", tmp_path / "out", replace(METHOD, effort="fast"))
    (result,) = run(tmp_path / "in", tmp_path / "out", replace(METHOD, effort="fast"), overwrite=True)
    assert result.method.effort == "fast"
