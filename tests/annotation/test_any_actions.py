"""Random actions from two servers, with repeats, stale ones and restarts, against a plain model of the store."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crypsis import open_results
from crypsis.annotation.actions import StaleError
from tests.annotation.sitting import BLUE, LEFT, RED, RIGHT, action, labelling, predict, put, reviewing, stroke
from tests.helpers import contents

NAMES = ["a.png", "b.png"]
EDITS = ["accept", "empty", "clear", stroke(1, RIGHT), stroke(2, LEFT), stroke(0, RIGHT, width=9)]
MOVES = ["undo", "undo", "redo", "restore"]
STEP = st.tuples(
    st.sampled_from(EDITS + MOVES),
    st.sampled_from(NAMES + NAMES[:1] * 2),
    st.integers(0, 1),  # the server
    st.sampled_from(["once", "once", "twice", "late", "after a restart"]),
    st.integers(0, 99),
)


def saved_labels(folder, name):
    files = contents(folder / "card")
    return [files.get(f"crypsis-labels/{part}/{name}") for part in ("masks", "scribbles")]


def saved_verdict(folder, name):
    (result,) = (one for one in open_results(folder / "out") if one.path.endswith(name))
    return result.verdict, result.objects


@pytest.mark.parametrize("is_review", [False, True])
@settings(max_examples=15)
@given(st.lists(STEP, min_size=4, max_size=12))
def test_no_action_goes_astray_and_no_label_is_lost(is_review, steps):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in NAMES:
            put(folder / "card" / name, RED, BLUE)
        if is_review:
            predict(folder / "card", folder / "out", reports=())
        start = (lambda: reviewing(folder / "out")) if is_review else (lambda: labelling(folder / "card"))
        saved = lambda name: (saved_verdict if is_review else saved_labels)(folder, name)  # noqa: E731
        servers = [start(), start()]
        ever, done = ({name: [saved(name)] for name in NAMES} for _ in range(2))
        undone = {name: [] for name in NAMES}
        for change, name, server, how, number in steps:
            if how == "after a restart":
                servers[server] = start()
            revision = number % len(ever[name])
            fields = {"name": "restore", "revision": revision} if change == "restore" else change
            sent, rival = action(servers[server], name, fields), action(servers[1 - server], name, "empty")
            is_changed = servers[server].desk.act(sent).version != sent.version
            if how == "twice":
                servers[1 - server].desk.act(sent)
            if how == "late" and is_changed:
                with pytest.raises(StaleError):
                    servers[1 - server].desk.act(rival)

            if change == "undo" and len(done[name]) > 1:
                undone[name].append(done[name].pop())
            elif change == "redo" and undone[name]:
                done[name].append(undone[name].pop())
            elif change in ("undo", "redo"):
                assert not is_changed
            elif is_changed:
                done[name].append(ever[name][revision] if change == "restore" else saved(name))
                undone[name].clear()
            elif change == "restore":
                assert saved(name) == ever[name][revision]
            ever[name] += [saved(name)] * is_changed
            assert [saved(each) for each in NAMES] == [done[each][-1] for each in NAMES]
            assert len(servers[server].collection.revisions(sent.key)) == len(ever[name])
