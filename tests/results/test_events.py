"""Events, deployments and Camtrap DP."""

import csv
import json
import re
from datetime import datetime, timedelta
from pathlib import Path

import jsonschema
import pytest
from PIL import ExifTags, Image
from referencing import Registry, Resource

from crypsis.common.errors import CrypsisError
from crypsis.results.events.deployments import parse_deployments
from crypsis.results.records import Verdict
from crypsis.results.reports.camtrap_dp import columns
from tests.helpers import contents
from tests.results import toy

OUT, TEMPLATE = Path("out"), Path("out/deployments-template.csv")
BLANK, FAINT, CLEAR = 0, 1, 2  # toy photos that score 0.3, 0.6 and 0.9
DEPLOYMENTS = """camera,latitude,longitude,utc_offset,start,end,project,contact,sampling design,capture_method
north,-12.5,-69.25,-5,2021-06-01,2021-06-11,Nightjars,A. Ecologist,targeted,activityDetection
south,-12.6,-69.5,5.5,2021-06-01T12:00,2021-06-04T12:00
"""


def shoot(path, number, taken):
    exif = Image.Exif()
    exif[ExifTags.Base.DateTimeOriginal] = taken
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(toy.pixels(number)).save(path, exif=exif)


def table(name, *wanted):
    with (OUT / name).open(encoding="utf-8-sig", newline="") as file:
        return [tuple(row[column] for column in wanted) if wanted else row for row in csv.DictReader(file)]


def with_deployments(text, to="events,camtrap-dp"):
    Path("mine.csv").write_text(text, "utf-8")
    return toy.report(to, deployments=Path("mine.csv"))


@pytest.fixture
def card():
    for name, number, taken in [
        ("north/5", FAINT, "2021:06:01 23:50:00"),
        ("north/4", CLEAR, "2021:06:02 00:20:00"),
        ("north/3", BLANK, "2021:06:02 00:40:00"),
        ("north/2", FAINT, "2021:06:02 00:50:01"),
        ("north/1", BLANK, "2021:06:05 09:00:00"),
        ("south/1", CLEAR, "2021:06:02 00:21:00"),
    ]:
        shoot(f"card/{name}.png", number, taken)
    toy.predict("card", save="", report="events,camtrap-dp")


def test_an_event_ends_after_the_gap_and_follows_every_option(card):
    assert table("events.csv", "camera", "start", "end", "frames", "count", "score", "best_frame") == [
        ("north", "2021-06-01 23:50:00", "2021-06-02 00:20:00", "2", "1", "0.9", str(Path("card/north/4.png"))),
        ("north", "2021-06-02 00:50:01", "2021-06-02 00:50:01", "1", "1", "0.6", str(Path("card/north/2.png"))),
        ("south", "2021-06-02 00:21:00", "2021-06-02 00:21:00", "1", "1", "0.9", str(Path("card/south/1.png"))),
    ]
    assert table("cameras.csv", "trap_nights", "effort_from", "events") == [("4", "photos", "2"), ("0", "photos", "1")]
    toy.report(event_gap=31)
    toy.predict("card", save="")
    assert table("events.csv", "frames") == [("3",), ("1",)]
    toy.report(threshold=0.7)
    assert table("events.csv", "frames") == [("1",), ("1",)]
    with pytest.raises(CrypsisError, match="--event-gap"):
        toy.report(event_gap=float("nan"))


def test_frames_without_a_time_are_events_apart_but_for_a_videos(capsys):
    toy.put("card/a.bmp", CLEAR), toy.put("card/b.bmp", FAINT), toy.put("card/c.avi", 5)
    toy.predict("card", save="", report="events")
    assert table("events.csv", "start", "frames", "best_frame_number") == [("", "1", "")] * 2 + [("", "3", "0")]
    assert table("cameras.csv", "trap_nights", "frames_without_time") == [("", "5")]
    assert "without a capture time" in capsys.readouterr().err


def test_a_verdict_wins_and_is_marked(card):
    toy.judge("north/3", Verdict.CORRECTED, kind="=deer"), toy.judge("south/1", Verdict.REJECTED)
    with_deployments(DEPLOYMENTS)
    assert table("events.csv", "frames", "verdict", "kind") == [("4", "confirmed", "'=deer")]
    rows = table("camtrap-dp/observations.csv", "classificationMethod", "observationType", "observationTags")
    assert [row[1:] for row in rows if row[0] == "human"] == [("animal", "kind:=deer")] * 2 + [("blank", "")]


def test_nothing_is_made_up_and_a_filled_template_is_never_replaced(card, capsys):
    assert not (OUT / "camtrap-dp").exists()
    assert table(TEMPLATE.name, "camera", "latitude", "start") == [("north", "", ""), ("south", "", "")]
    TEMPLATE.write_bytes(TEMPLATE.read_bytes().replace(b"north,,,,,,", b"north,1,2,0,2021-06-01,2021-06-09,"))
    filled = TEMPLATE.read_bytes()
    shoot("card/west/1.png", CLEAR, "2021:06:02 00:21:00")
    toy.predict("card", save="")
    toy.report(deployments=TEMPLATE)
    assert TEMPLATE.read_bytes() == filled and table("camtrap-dp/deployments.csv", "deploymentID") == [("north",)]
    assert re.search("south: latitude, longitude, utc_offset, start, end\n.*west: a row", capsys.readouterr().err)
    with pytest.raises(CrypsisError, match="where a report goes"):
        toy.report(deployments=OUT / "cameras.csv")


def test_the_reports_follow_the_file_and_outlive_it(card):
    with_deployments(DEPLOYMENTS)
    assert table("cameras.csv", "trap_nights", "effort_from") == [("10", "deployments"), ("3", "deployments")]
    Path("mine.csv").write_text(DEPLOYMENTS.replace("06-11", "06-21"))
    toy.predict("card", save="")
    before = contents(OUT)
    Path("mine.csv").unlink()
    toy.predict("card", save="")
    assert table("cameras.csv", "trap_nights")[0] == ("20",) and contents(OUT) == before


def test_a_wrong_clock_and_a_camera_that_was_put_out_twice(card, capsys):
    with_deployments(
        "camera,latitude,longitude,utc_offset,start,end,clock_showed,true_time\n"
        "north,1,2,+01:00,2022-06-02T01:00,2022-06-03,2021-06-01 12:00,2022-06-01 13:00\n"
        "north,1,2,+01:00,2022-06-05,2022-06-08,2021-06-01 12:00,2022-06-01 13:00\n"
        "nrth\n"
    )
    assert table("events.csv", "start", "outside_deployment")[:2] == [
        ("2022-06-02 00:50:00", "True"),
        ("2022-06-02 01:20:00", "False"),
    ]
    assert table("cameras.csv", "trap_nights", "events", "frames_outside_deployment")[0] == ("4", "2", "1")
    assert table("camtrap-dp/media.csv", "deploymentID", "timestamp")[0] == (
        "north:2",
        "2022-06-05T10:00:00+01:00",
    )
    assert "no photos here:\n  nrth" in capsys.readouterr().err


@pytest.mark.parametrize(
    "text",
    [
        "Camera;Latitude;UTC offset;Start;End\r\nA;-12,5;-3,5;01.06.2021 09:30;11.06.2021\r\n;;;;\r\n",
        "camera,latitude,utc_offset,start,end\nA,-12.5,UTC-3:30,6/1/2021 9:30,6/11/2021 11:59:59 p.m.\nB,,,6/13/2021",
        "camera\tlatitude\tutc_offset\tstart\tend\nA\t−12.5°\t'-0330\t01/06/2021 09:30\t11/06/2021\nB\t\t\t13/06/2021",
        "deploymentID,latitude,deploymentStart,deploymentEnd\nA,-12.5,2021-06-01T09:30:00-03:30,2021-06-12T03:29:59Z",
    ],
)
def test_a_file_means_the_same_however_it_was_saved(text):
    (row,) = parse_deployments(text, "file").by_camera["A"]
    assert (row.latitude, row.utc_offset.utcoffset(None)) == (-12.5, timedelta(hours=-3.5))
    assert (row.start, row.end) == (datetime(2021, 6, 1, 9, 30), datetime(2021, 6, 11, 23, 59, 59))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no column named camera"),
        ("camera,start,Start", "start twice"),
        ("camera,latitude\nA,91", "line 2: latitude is '91'"),
        ("camera,latitude\nA,12,5", "line 2: it has more cells"),
        ("camera,start\n\nA,03/04/2021", "line 3: start .* day or month"),
        ("camera,start\nA,2021-02-30", "give a date"),
        ("camera,utc_offset\nA,5.30", "utc_offset"),
        ("camera,start,end\nA,2021-06-02,2021-06-01", "end is before"),
        ("camera,clock_showed\nA,2021-06-02 10:00", "both clock_showed and true_time"),
        ("camera,start,end\nA,2021-06-01,2021-06-09\nA,2021-06-05,", "lines 2 and 3"),
        ("camera,sampling_design\nA,grid", "simpleRandom"),
    ],
)
def test_a_fault_is_named_with_its_place(text, message):
    with pytest.raises(CrypsisError, match=message):
        parse_deployments(text, "file")


def test_the_package_meets_the_standards_schemas(card, research_data):
    schemas = research_data.parent / "formats/camtrap-dp"
    shoot("card/north/~a..b.png", CLEAR, "2021:07:02 00:21:00")
    toy.predict(Path("card").absolute(), save="")
    with_deployments(DEPLOYMENTS)
    for name in ("deployments", "media", "observations"):
        schema, rows = json.loads((schemas / f"{name}-table-schema.json").read_bytes()), table(f"camtrap-dp/{name}.csv")
        assert list(rows[0]) == list(getattr(columns, name.upper())) == [field["name"] for field in schema["fields"]]
        assert len({row[schema["primaryKey"]] for row in rows}) == len(rows)
        for field in schema["fields"]:
            for row in rows:
                check_cell(row[field["name"]], field)
        for key in schema.get("foreignKeys", []):
            known = table(f"camtrap-dp/{key['reference']['resource']}.csv", key["fields"])
            assert all((row[key["fields"]],) in known for row in rows if row[key["fields"]])
    assert table("camtrap-dp/observations.csv", "observationLevel").count(("event",)) == 3

    anything = Resource.from_contents({"$schema": "http://json-schema.org/draft-04/schema#"})
    profile = json.loads((schemas / "camtrap-dp-profile.json").read_bytes())
    validator = jsonschema.Draft4Validator(profile, registry=Registry(retrieve=lambda _: anything))
    validator.validate(json.loads((OUT / "camtrap-dp/datapackage.json").read_bytes()))


def check_cell(text, field):
    rules = field["constraints"]
    if not text:
        assert not rules["required"], field["name"]
    elif field["type"] == "datetime":
        datetime.strptime(text, field["format"])
    elif field["type"] in ("number", "integer"):
        value = float(text) if field["type"] == "number" else int(text)
        assert rules.get("minimum", value) <= value <= rules.get("maximum", value)
    else:
        assert text in (("true", "false") if field["type"] == "boolean" else rules.get("enum", [text]))
        assert re.match(rules.get("pattern", ""), text)
