import io
import itertools
import pydoc

import numpy as np
import pytest
from PIL import Image

import crypsis
from crypsis.data.video_writer import writing_video
from tests.helpers import cat, cat_in_grass, contents, grass, save

pytestmark = pytest.mark.smoke


def test_a_scan_takes_folders_videos_and_arrays_and_goes_on_after_a_bad_file(detector, tmp_path):
    rgb = cat_in_grass()[0]
    photo, _ = save(tmp_path / "card/site/a.png", rgb), (tmp_path / "card/broken.jpg").touch()
    with writing_video(clip := tmp_path / "clip.mp4", 5) as add:
        for number in range(3):
            add(rgb, number / 5)
    errors = []
    results = list(detector.scan([tmp_path / "card", str(clip), grass()], stride=2, on_error=errors.append))
    assert [(found.path, found.frame) for found in results] == [(photo, None), (clip, 0), (clip, 2), (None, None)]
    assert [found.present for found in results] == [True, True, True, False] and results[2].time == pytest.approx(0.4)
    assert (results[0].prob == detector.predict(photo).prob).all() and ["broken.jpg" in str(e) for e in errors] == [
        True
    ]
    masks = [found.save(tmp_path / "out")[0].relative_to(tmp_path / "out/masks").as_posix() for found in results]
    assert masks == ["site/a.png", "clip/000000.png", "clip/000002.png", "photo-2.png"]
    with pytest.raises(crypsis.CrypsisError, match="nowhere"):
        list(detector.scan(tmp_path / "nowhere"))


def test_a_scan_is_lazy_and_a_camera_may_reuse_its_array(detector):
    def camera():
        frame = grass(451, 300)
        for number in itertools.count():
            assert number < 30
            frame[:] = grass(451, 300) if number % 2 else cat()
            yield frame

    assert [found.present for found in itertools.islice(detector.scan(camera()), 3)] == [True, False, True]


def test_a_result_draws_itself_at_full_size_and_never_on_another_photo(detector, tmp_path):
    large = np.asarray(Image.fromarray(cat_in_grass()[0]).resize((2560, 1920)))
    found = detector.with_effort("fast").predict(save(tmp_path / "a.bmp", large))  # which reads it reduced
    changed = (np.asarray(found.overlay()) != large).any(axis=2)
    assert changed[found.mask].mean() > 0.99 and changed[~found.mask].mean() < 0.01
    assert Image.open(io.BytesIO(found._repr_jpeg_())).size == (900, 675)
    save(tmp_path / "a.bmp", large[::-1])
    with pytest.raises(crypsis.CrypsisError, match="has changed"):
        found.overlay()


def test_saving_replaces_nothing(detector, tmp_path):
    first, second = (detector.predict(save(tmp_path / f"{n}/a.png", rgb)) for n, rgb in enumerate((cat(), grass())))
    assert first.save(tmp_path / "out") == first.save(tmp_path / "out")
    before = contents(tmp_path / "out")
    assert [path.name for path in second.save(tmp_path / "out")] == ["a~2.png", "a~2.jpg"]
    assert before.items() < contents(tmp_path / "out").items()
    assert (np.asarray(Image.open(tmp_path / "out/masks/a.png")) == first.mask * 255).all()


def test_the_table_has_a_row_for_each_object(detector, tmp_path):
    found = detector.predict(save(tmp_path / "a.png", cat()))
    rows = found.table()
    assert sum(row["area"] for row in rows) == found.mask.sum() and rows[0]["path"] == str(tmp_path / "a.png")
    assert tuple(rows[0][key] for key in ("x0", "y0", "x1", "y1")) == found.objects[0].box
    assert detector.predict(grass()).table() == []


def test_help_explains_every_public_name():
    text = pydoc.render_doc(crypsis, renderer=pydoc.plaintext)
    assert all(getattr(crypsis, name).__doc__.splitlines()[0] in text for name in crypsis.__all__)
    methods = [
        getattr(kind, name) for kind in (crypsis.Detector, crypsis.Found) for name in dir(kind) if name[0] != "_"
    ]
    assert all(method.__doc__ for method in methods)
