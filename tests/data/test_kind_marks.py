import numpy as np
import pytest

from crypsis.common.errors import CrypsisError
from crypsis.data.labels.kind_marks import Mark, encode_marks, kind_map, read_marks


def test_a_piece_has_the_kind_of_the_mark_on_it_or_else_of_the_nearest(tmp_path):
    mask = np.zeros((20, 40), bool)
    mask[2:18, 2:18] = True
    mask[5:15, 5:15] = False  # a ring around another object
    mask[9:11, 9:11] = mask[0:2, 22:24] = mask[16:20, 36:40] = True
    file = tmp_path / "a.json"
    file.write_bytes(encode_marks([Mark("pit", 0.25, 0.5), Mark("ring", 0.42, 0.12), Mark("pit", 0.95, 0.9)]))
    values, names = kind_map(mask, read_marks(file))
    assert [names[values[place] - 1] for place in ((10, 10), (17, 2), (0, 22), (19, 39))] == [
        "pit",
        "ring",
        "ring",
        "pit",
    ]
    assert ((values > 0) == mask).all()
    file.write_text("{}")
    with pytest.raises(CrypsisError, match="a.json"):
        read_marks(file)
