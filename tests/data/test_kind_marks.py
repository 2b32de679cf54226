import numpy as np
import pytest

from crypsis.common.errors import CrypsisError
from crypsis.data.labels.kind_marks import Mark, encode_marks, nearest_kind, read_marks
from crypsis.data.labels.objects import connected_pieces


def test_a_piece_has_the_kind_of_the_mark_on_it_or_else_of_the_nearest(tmp_path):
    mask = np.zeros((20, 40), bool)
    mask[2:18, 2:18] = True
    mask[5:15, 5:15] = False  # a ring around another object
    mask[9:11, 9:11] = mask[0:2, 22:24] = mask[16:20, 36:40] = True
    file = tmp_path / "a.json"
    file.write_bytes(encode_marks([Mark("pit", 0.25, 0.5), Mark("ring", 0.42, 0.12), Mark("pit", 0.95, 0.9)]))
    pieces = sorted(connected_pieces(mask), key=lambda piece: piece.box)
    kinds = [nearest_kind(read_marks(file), piece.pixels, piece.box[:2], (40, 20)) for piece in pieces]
    assert kinds == ["ring", "pit", "ring", "pit"]
    file.write_text("{}")
    with pytest.raises(CrypsisError, match="a.json"):
        read_marks(file)
