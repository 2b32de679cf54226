"""Each encoding of masks, as a set of its own."""

import io

import cv2
import matplotlib
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import crypsis
from crypsis.annotation.simulate import simulate_folder
from crypsis.annotation.store import LabelStore
from crypsis.common.errors import CrypsisError
from crypsis.data.audit import audit
from crypsis.data.datasets import read_dataset
from crypsis.data.labels import MaskSet, encode_mask, masks, read_mask, read_scribbles
from tests.helpers import cat, iou, save, scene


def two_objects(shift):
    classes = np.zeros((96, 120), np.uint8)
    cv2.circle(classes, (32 + shift, 40), 22, 1, -1)
    classes[30:78, 70 + shift : 106] = 2
    return classes


# Of the values 0, 1 and 2: both objects, each alone, and neither.
CLASSES = [two_objects(0), two_objects(3) % 2, two_objects(5) // 2 * 2, two_objects(0) * 0]
PHOTO = cv2.resize(cat(), (120, 96)) * (np.arange(120) % 9 > 0)[:, None].astype(np.uint8)  # with pure black in it
VOC_PALETTE = [0, 0, 0] * 1 + [64, 0, 0] * 8 + [0, 128, 0] * 246 + [224, 224, 192]


def lookup(*values, dtype=np.uint8):
    return lambda classes: np.array(values, dtype)[classes]


def paletted(indices, palette, **info):
    image = Image.fromarray(indices)
    image.putpalette(palette)
    image.info |= info
    return image


def plotted(name, classes):
    return matplotlib.colormaps[name](classes / max(classes.max(), 1), bytes=True)


def softened(pixels):
    return cv2.GaussianBlur(pixels, (0, 0), 1)


def through_jpeg(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG")
    return np.asarray(Image.open(file))


def instances(classes, dtype, cell):
    rows, columns = np.indices(classes.shape) // cell
    return ((classes > 0) * (1 + rows * (120 // cell) + columns)).astype(dtype)


def border(classes):
    return cv2.dilate(classes, np.ones((7, 7), np.uint8)).astype(bool) & (classes == 0)


def with_border(classes, values=(0, 8, 15), void=255, dtype=np.uint8):
    return np.where(border(classes), void, np.array(values)[classes]).astype(dtype)


BINARY = lookup(0, 255, 255)
EXACT = {
    "0 and 255": BINARY,
    "0 and 1": lookup(0, 1, 1),
    "0 and 1 in some files, 0 and 255 in others": lambda c: lookup(0, 1, 1)(c) if 1 in c else BINARY(c),
    "class numbers": lookup(0, 1, 2),
    "class values": lookup(0, 85, 255),
    "class values around the middle": lookup(0, 128, 255),
    "class values by luminance": lookup(0, 38, 75),
    "instance ids": lambda c: instances(c, np.uint8, 8),
    "16-bit instance ids": lambda c: instances(c, np.uint16, 4),
    "16-bit class values": lookup(0, 32768, 65535, dtype=np.uint16),
    "32-bit ids.tif": lookup(0, 1, 126001, dtype=np.int32),
    "floats.tif": lookup(0, 1, 1, dtype=np.float32),
    "class colours": lookup((0, 0, 0), (240, 60, 80), (50, 110, 30)),
    "a dark colour and white": lookup((0, 0, 0), (0, 0, 70), (255, 255, 255)),
    "ids in one channel": lookup((0, 0, 0), (1, 0, 0), (2, 0, 0)),
    "colours on white": lookup((255, 255, 255), (200, 0, 0), (0, 0, 200)),
    "palette": lambda c: paletted(c, [0, 0, 0, 128, 0, 0, 0, 0, 40]),
    "palette with black last": lambda c: paletted(2 - c, [255, 0, 0, 0, 90, 0, 0, 0, 0]),
    "palette of blacks": lambda c: paletted(c, [0] * 9),
    "palette with a clear background": lambda c: paletted(c, [255, 255, 255, 0, 0, 0, 9, 9, 200], transparency=0),
    "cut-out": lambda c: np.dstack([PHOTO, BINARY(c)]),
    "grey cut-out": lambda c: np.dstack([PHOTO[..., 0], BINARY(c)]),
    "translucent paint": lookup((0, 0, 0, 0), (255, 0, 0, 90), (0, 0, 0, 90)),
    "opaque RGBA": lookup((0, 0, 0, 255), (255, 255, 255, 255), (90, 0, 0, 255)),
    "a few stray pixels": lambda c: BINARY(c) + np.uint8(c.any()) * (np.arange(c.size).reshape(c.shape) == 250),
    **{name: lambda c, name=name: plotted(name, c) for name in ("viridis", "magma", "jet", "gray", "tab10")},
}
SOFT = {
    "soft": lambda c: softened(BINARY(c)),
    "soft and dark": lambda c: softened(lookup(0, 100, 100)(c)),
    "soft 16 bits": lambda c: softened(lookup(0, 65535, 65535, dtype=np.uint16)(c)),
    "soft class values": lambda c: softened(lookup(0, 70, 255)(c)),
    "soft cut-out": lambda c: np.dstack([PHOTO, softened(BINARY(c))]),
    "soft viridis": lambda c: plotted("viridis", softened(BINARY(c))),
    "a PNG that was a JPEG": lambda c: through_jpeg(BINARY(c)),
    "white.jpg": BINARY,
    "colours.jpg": lookup((0, 0, 0), (240, 60, 80), (50, 110, 30)),
    "viridis.jpg": lambda c: plotted("viridis", BINARY(c))[..., :3].copy(),
    "lossy.webp": BINARY,
}
BORDERED = {
    "grey": with_border,
    "one class": lambda c: with_border(c, (0, 1, 1)),
    "large ids": lambda c: with_border(c, (0, 90, 200)),
    "16 bits": lambda c: with_border(c, (0, 3, 700), 65535, np.uint16),
    "palette": lambda c: paletted(with_border(c), VOC_PALETTE),
    "another palette": lambda c: paletted(with_border(c), [0, 0, 0] + [200, 0, 0] * 254 + [0, 0, 200]),
    "colours": lambda c: paletted(with_border(c), VOC_PALETTE).convert("RGB"),
    "ours": lambda c: Image.open(io.BytesIO(encode_mask(c > 0, border(c)))),
}
AMBIGUOUS = {
    "inverted": (lookup(255, 0, 0), "may be inverted"),
    "no zero": (lookup(2, 1, 3), "hold no 0"),
    "two colours, half each": (lambda c: lookup((200, 0, 0), (0, 0, 200))(np.indices(c.shape)[1] // 60), "hold no 0"),
    "ids and a region of 255": (lookup(0, 1, 255), "an object or unlabelled.*classes.txt"),
    "a grey ring": (lambda c: with_border(c, (0, 255, 255), 128), "128 runs round 255"),
    "0 and 1.jpg": (lookup(0, 1, 1), "save them as PNG"),
}


def make_set(root, name, pictures):
    suffix = name.rpartition(".")[2] if "." in name else "png"
    for number, picture in enumerate(pictures):
        save(root / f"images/{number}.jpg", scene(number)[0])
        save(root / f"masks/{number}.{suffix}", picture)
    return read_dataset(root).examples


@pytest.mark.parametrize("name", EXACT | SOFT)
def test_every_object_is_kept(tmp_path, name):
    examples = make_set(tmp_path, name, map((EXACT | SOFT)[name], CLASSES))
    for example, classes in zip(examples, CLASSES, strict=True):
        mask = example.read_mask()
        assert mask.unlabelled is None and mask.objects.any() == classes.any()
        assert not classes.any() or iou(mask.objects, classes > 0) >= (1 if name in EXACT else 0.93)


@pytest.mark.parametrize("name", BORDERED)
def test_vocs_border_is_unlabelled(tmp_path, name):
    examples = make_set(tmp_path, name, map(BORDERED[name], CLASSES[:3]))
    for example, classes in zip(examples, CLASSES, strict=False):
        mask = example.read_mask()
        assert (mask.objects == (classes > 0)).all() and (mask.unlabelled == border(classes)).all()


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_an_ambiguous_set_is_named_with_its_fix(tmp_path, name):
    encode, message = AMBIGUOUS[name]
    examples = make_set(tmp_path, name, map(encode, CLASSES[:3]))
    with pytest.raises(CrypsisError, match=message):
        examples[1].read_mask()
    assert len(audit(tmp_path).problems) == 1


def test_a_crack_that_is_thinner_than_its_border_is_the_object(tmp_path):
    crack = cv2.line(np.zeros((96, 120), np.uint8), (10, 20), (100, 70), 1)
    mask = make_set(tmp_path, "", [with_border(crack, (0, 1))])[0].read_mask()
    assert (mask.objects == crack).all() and (mask.unlabelled == border(crack)).all()


def test_one_mask_with_a_border_does_not_turn_plain_masks_into_borders(tmp_path):
    examples = make_set(tmp_path, "", [with_border(CLASSES[0]), *map(BINARY, CLASSES)])
    with pytest.raises(CrypsisError, match="3 hold nothing else"):
        examples[1].read_mask()


@pytest.mark.parametrize("dtype", [np.int64, np.float64, np.uint32, np.int16])
def test_a_tiff_that_numpy_wrote(tmp_path, dtype):
    tifffile.imwrite(tmp_path / "a.tif", instances(CLASSES[0], dtype, 4))
    assert (read_mask(tmp_path / "a.tif") == (CLASSES[0] > 0)).all()
    tifffile.imwrite(tmp_path / "a.tif", np.stack(CLASSES[:2]).astype(dtype))
    with pytest.raises(CrypsisError, match="stack of 2 pages"):
        read_mask(tmp_path / "a.tif")


@pytest.mark.parametrize("value", [1, 255, 65535])
def test_16_bit_colour(tmp_path, value):
    for classes in (CLASSES[0], CLASSES[3], np.pad([[1, 1]], 90)):
        cv2.imwrite(str(tmp_path / "a.png"), np.dstack([(classes > 0) * np.uint16(value)] * 3))
        assert (read_mask(tmp_path / "a.png") == (classes > 0)).all()


@pytest.mark.parametrize(
    "soften",
    [
        lambda mask: cv2.blur(mask, (21, 21)),
        lambda mask: cv2.resize(mask, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA).repeat(4, 0).repeat(4, 1),
    ],
)
def test_a_wide_soft_edge_is_cut_above_128_as_the_field_does(tmp_path, soften):
    mask = cv2.circle(np.zeros((240, 320), np.uint8), (100, 120), 61, 255, -1)
    mask[117:124, 150:300] = 255  # a leg
    assert (read_mask(save(tmp_path / "a.png", soften(mask))) == (soften(mask) > 128)).all()


def test_classes_txt_says_that_255_is_no_class(tmp_path):
    (tmp_path / "classes.txt").write_text("background\ncrack\n")
    mask = make_set(tmp_path, "", [lookup(0, 1, 255)(CLASSES[0])])[0].read_mask()
    assert (mask.objects == (CLASSES[0] == 1)).all() and (mask.unlabelled == (CLASSES[0] == 2)).all()


def test_every_command_reads_a_file_as_its_set_decides(tmp_path):
    """Alone, the second mask would be an object of 255."""
    examples = make_set(tmp_path / "set", "", [with_border(CLASSES[0]), BINARY(CLASSES[1])])
    assert read_mask(examples[1].label).any() and not examples[1].read_mask().objects.any()
    report = audit(tmp_path / "set")
    decided = "0 is background; 255 is an unlabelled border; all 2 ids or class values from 8 to 15 are object"
    assert report.encodings == {f"mask, PNG L: {decided}": 2}
    store = LabelStore(tmp_path / "set")
    assert [store.shown(key, "masks").read_mask().objects.any() for key in store.entries] == [True, False]
    simulate_folder(tmp_path / "set/masks", tmp_path / "strokes", 0)
    assert not read_scribbles(tmp_path / "strokes/1.png")[CLASSES[1] > 0].any()
    for number, classes in enumerate((CLASSES[0], CLASSES[3])):
        save(tmp_path / f"maps/{number}.png", BINARY(classes))
    assert crypsis.evaluate(tmp_path / "maps", tmp_path / "set")["mae"] == 0


def test_the_pages_masks_are_read_as_it_wrote_them(tmp_path):
    pictures = [with_border(CLASSES[0]), ~BINARY(CLASSES[1]), ~BINARY(CLASSES[2])]
    paths = [save(tmp_path / f"{number}.png", picture) for number, picture in enumerate(pictures)]
    ours = MaskSet(tmp_path, paths, ours=True)
    assert ours.read(paths[0]).unlabelled.any() and (ours.read(paths[1]).objects == (CLASSES[1] == 0)).all()


def test_a_photo_or_a_damaged_file_among_masks_is_named_alone(tmp_path):
    examples = make_set(tmp_path, "", [*map(BINARY, CLASSES), PHOTO])
    examples[1].label.write_bytes(b"")
    assert [line.split(": ")[1][:10] for line in audit(tmp_path).problems] == ["the file i", "is a photo"]


def test_a_cut_out_may_fill_its_picture(tmp_path):
    pictures = [np.dstack([PHOTO, BINARY(classes)]) for classes in (CLASSES[0], CLASSES[3] + 1)]
    assert make_set(tmp_path, "", pictures)[1].read_mask().objects.all()


@pytest.mark.parametrize("name", ["0 and 255", "class numbers", "palette", "white.jpg"])
def test_working_through_a_set_decodes_each_mask_once(tmp_path, name, monkeypatch):
    examples = make_set(tmp_path, name, map((EXACT | SOFT)[name], CLASSES))
    paths, decoded, decode = [example.label for example in examples], [], masks.read_mask_pixels
    monkeypatch.setattr(masks, "read_mask_pixels", lambda path: decoded.append(path) or decode(path))
    assert list(dict(examples[0].reader.map(lambda path, mask: mask.objects.any(), paths)).values()) == [1, 1, 1, 0]
    assert sorted(decoded) == paths


@settings(max_examples=60)
@given(st.lists(st.integers(1, 254), min_size=1, max_size=30), st.integers(1, 9), st.booleans())
def test_no_id_is_lost_however_small_its_object(ids, side, touching):
    side = max(side, 4) if touching else side
    side = max(side, 3) if max(ids) >= 224 else side  # beside white, a dark speck is taken for noise
    picture = np.zeros((40, 400), np.uint8)
    for place, value in enumerate(ids):
        left = 5 + place * (side + 2 * (not touching))
        picture[10 : 10 + side, left : left + side] = value
    Image.fromarray(picture).save(file := io.BytesIO(), "PNG")
    assert (read_mask(file.getvalue()) == (picture > 0)).all()


@pytest.mark.parametrize("name", ["polyp/test", "defects/test", "cod/test-chameleon"])
def test_real_sets_read_as_their_makers_meant(research_data, name):
    for example in read_dataset(research_data / name).examples:
        values = np.asarray(Image.open(example.label))
        assert (example.read_mask().objects == (values > (0 if "defects" in name else 128))).all()
