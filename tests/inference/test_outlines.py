import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco

from crypsis.inference.outlines import cropped_mask, outline
from tests.helpers import iou


def stored(mask):
    rle = coco.encode(np.asfortranarray(mask, np.uint8))
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return rle | {"counts": rle["counts"].decode()}, (left, top, left + width, top + height)


@given(arrays(bool, (7, 9)).filter(np.any), st.integers(0, 700))
def test_a_crop_is_what_pycocotools_decodes(mask, margin):
    mask = np.pad(mask, ((margin, 0), (margin // 9, margin % 3)))
    rle, (left, top, right, bottom) = stored(mask)
    assert np.array_equal(cropped_mask(rle, (left, top, right, bottom)), mask[top:bottom, left:right])
    assert outline(rle, (left, top, right, bottom))


def test_an_outline_is_short_and_follows_every_piece():
    mask = cv2.ellipse(np.zeros((900, 1200), np.uint8), (500, 400), (300, 120), 30, 0, 360, 1, -1)
    mask[700:800, 900:1000] = 1
    rings = outline(*stored(mask))
    assert len(rings) == 2 and sum(map(len, rings)) < 50
    assert iou(cv2.fillPoly(np.zeros_like(mask), [ring.astype(np.int32) for ring in rings], 1), mask) > 0.92
