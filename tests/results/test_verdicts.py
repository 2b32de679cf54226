import csv
import shutil
from pathlib import Path

import pytest

from crypsis import open_results
from crypsis.common.errors import CrypsisError
from crypsis.results.records import Verdict
from crypsis.results.verdicts import VERDICTS_FILE
from tests.helpers import records
from tests.results.toy import animal, judge, predict, put, read, report


def counts():
    """The objects of each photo, on which the records, the table and the masks must agree."""
    results = list(open_results("out"))
    with Path("out/results.csv").open(encoding="utf-8-sig") as file:
        assert [int(row["objects"]) for row in csv.DictReader(file)] == [len(one.objects) for one in results]
    assert [read(Path("out", one.mask)).any() for one in results] == [bool(one.objects) for one in results]
    return [len(one.objects) for one in results]


def test_a_verdict_wins_in_reports_and_pictures_whatever_is_predicted_later():
    put("card/a.bmp", 0), put("card/b.bmp", 2), put("card/c.avi", 5)
    predict("card", report="csv")
    judge("a", Verdict.CORRECTED), judge("b", Verdict.REJECTED), judge("c", Verdict.REJECTED, frame=1)
    expected = [1, 0, 1, 0, 1]
    report()
    assert counts() == expected
    first = next(iter(open_results("out")))
    assert (first.verdict, first.score, first.model_score) == ("corrected", 1, 0.3)
    assert [len(line["objects"]) for line in records(Path("out"))] == [0, 1, 1, 1, 1]

    report(threshold=0)
    assert counts() == expected
    Path("card").rename("moved")
    Path("moved/a.bmp").rename("moved/a2.bmp")
    summary = predict("moved", model="b", overwrite=True).summary
    assert counts() == expected and (summary.with_objects, summary.empty) == (3, 2)
    assert ((read("out/masks/a2.png") > 0) == animal(0, "a")).all()

    Path("moved/b.bmp").unlink()
    predict("moved", model="b", prune=True)
    put("moved/b.bmp", 2)
    predict("moved", model="b")
    assert counts() == expected

    judge("b", None)
    report()
    assert counts() == [1, 1, 1, 0, 1]


def test_a_verdict_passes_neither_to_a_copy_nor_to_another_cards_photo():
    put("card/a.bmp", 2), put("card/copy.bmp", 2)
    predict("card")
    judge("a", Verdict.REJECTED)
    put("card/a.bmp", 5)  # of the same size and time
    verdicts = [(one.source.plain_name, one.source.whereabouts, one.verdict) for one in predict("card")]
    assert verdicts == [("a", "present", None), ("a", "replaced", "rejected"), ("copy", "present", None)]


def test_a_verdict_on_a_record_of_0_2_0_stays_when_the_folder_is_upgraded():
    shutil.copytree(Path(__file__).with_name("written_by_0_2_0") / "out", "out")
    judge("two", Verdict.REJECTED)
    report()
    assert [one.path for one in open_results("out") if getattr(one, "verdict", None)] == ["card/two.jpg"]


def test_a_line_that_a_kill_cut_is_passed_over_and_a_damaged_one_is_named():
    put("card/a.bmp", 2)
    predict("card")
    judge("a", Verdict.REJECTED)
    file = Path("out", VERDICTS_FILE)
    line = file.read_bytes()
    file.write_bytes(line + line[:40])
    judge("a", Verdict.EMPTY)
    assert [one.verdict for one in open_results("out")] == ["empty"]
    file.write_bytes(line[:40] + b"\n" + line)
    with pytest.raises(CrypsisError, match="line 1 of .*verdicts.jsonl"):
        open_results("out")
