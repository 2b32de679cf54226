import errno
import os

import pytest

from crypsis.data.folders import walk
from crypsis.data.listing import list_media, unread_note
from crypsis.data.photos import PHOTO_SUFFIXES


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(exist_ok=True, parents=True)
        (root / name).touch()
    return [root / name for name in names]


@pytest.fixture
def closed(monkeypatch):
    """Names of folders that cannot be listed. Permissions do not close one to an administrator, or on Windows."""
    names, scandir = set(), os.scandir

    def guarded(path):
        if path.name in names:
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    yield names
    monkeypatch.undo()


def test_only_the_users_photos_and_videos_are_listed(tmp_path):
    wanted = touch(tmp_path, "a.JPG", "b.m2ts", "c.3gp", "d.mpo", "masks/e.png", "sub/é 猫.png")
    touch(tmp_path, ".c.jpg", ".git/d.jpg", "crypsis-labels/masks/a.png", "e.txt", "new-out/a.png")
    touch(tmp_path, "out/run.json", "out/results.jsonl", "out/masks/a.png")
    touch(tmp_path, "$Recycle.Bin/a.jpg", "sub/@eaDir/a.jpg/thumb.jpg")
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    (tmp_path / "link").symlink_to(tmp_path / "sub")
    (tmp_path / "self.jpg").symlink_to(tmp_path / "self.jpg")
    listing = list_media(tmp_path, skip=[tmp_path / "new-out"])
    assert (listing.files, listing.closed, unread_note(listing.unread)) == (wanted, [], None)


def test_a_closed_folder_is_named_unless_it_is_the_systems(tmp_path, closed):
    closed |= {"lost+found", "System Volume Information", "$RECYCLE.BIN", "private"}
    touch(tmp_path, *(f"{name}/a.jpg" for name in closed))
    wanted = touch(tmp_path, "DCIM/a.jpg", "zoo/b.jpg")
    listing = list_media(tmp_path)
    assert listing.files == wanted
    assert [folder.path for folder in listing.closed] == [tmp_path / "private"]
    assert "private: the folder cannot be read (Permission denied)" in listing.closed[0].error
    with pytest.raises(PermissionError):
        list(walk(tmp_path, PHOTO_SUFFIXES))


def test_unread_media_are_counted(tmp_path):
    touch(tmp_path, "a.CR2", "b.nef", "sub/c.dcm", "notes.txt")
    assert "2 RAW files, 1 DICOM file;" in unread_note(list_media(tmp_path).unread)


def test_typescript_is_no_video(tmp_path):
    for name in ("app.ts", "module.mts", "00001.MTS"):
        (tmp_path / name).write_text("Greet('é');\n", "utf-8")
    (tmp_path / "clip.ts").write_bytes(b"\x47\x40\x00\x10" + bytes(184))
    assert [path.name for path in list_media(tmp_path).files] == ["00001.MTS", "clip.ts"]
