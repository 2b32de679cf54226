"""The merge, on looks whose logits are the same everywhere."""

import numpy as np
import pytest

from crypsis.inference.objects import regions_of
from crypsis.inference.regions import Box
from crypsis.inference.search import Look, View, merge
from crypsis.models.search_rules import ObjectRules, SearchRules

FRAME, LEFT, RIGHT = Box(0, 0, 90, 30), Box(0, 0, 60, 30), Box(30, 0, 90, 30)


def look(box, logit):
    return Look(View(box, 28), np.full((4, 4), logit, np.float32), 0.0, None, [])


def thirds(logits):
    return logits[15, [15, 45, 75]].tolist()


def test_a_tile_raises_the_glance_and_never_lowers_it():
    tiles = [look(Box(0, 0, 30, 30), -9), look(Box(60, 0, 90, 30), 7)]
    assert thirds(merge.overview([look(FRAME, 2), *tiles], FRAME)) == [2, 2, 7]


def test_a_close_look_can_reject_what_the_glance_marked_and_the_higher_of_two_holds():
    overview, rules = np.full((30, 90), 4, np.float32), SearchRules(share=0.75)
    for close in ([[look(LEFT, 8)], [look(RIGHT, -8)]], [[look(RIGHT, -8)], [look(LEFT, 8)]]):
        assert thirds(merge.merged(overview, FRAME, close, rules)) == pytest.approx([7, 7, -5])


def test_a_speck_is_dropped_unless_there_is_nothing_else():
    logits = np.full((100, 100), -5, np.float32)
    logits[90:93, 90:93] = 5
    assert [region.area for region in regions_of(logits, ObjectRules(speck=16))] == [9]
    logits[:10, :10] = logits[50:54, 50:54] = 5
    assert [region.area for region in regions_of(logits, ObjectRules(speck=16))] == [100, 16]
