"""The order of a search: wide looks, a close look at each candidate, and further looks where there is doubt."""

from collections.abc import Callable
from math import sqrt

import numpy as np

from crypsis.inference.regions import Box, frame_of
from crypsis.inference.search import merge, sources
from crypsis.inference.search.guide import Guide
from crypsis.inference.search.merge import Seen
from crypsis.inference.search.views import Look, View, Viewer
from crypsis.models.search_rules import Effort, EffortRules, SearchRules

# What is looked at beside the glance. Each gives the views for a photo's frame, and may give none.
SOURCES: list[Callable[[Box, EffortRules, SearchRules], list[View]]] = [
    sources.tiles,
]


def search(viewer: Viewer, effort_name: Effort, guide: Guide) -> Seen:
    """Looks at a photo as the model's card says. A card without rules for a search gets one look."""
    frame, card = viewer.frame, viewer.card
    if not (rules := card.search):
        wide = viewer.look([View(frame, card.preprocessing.size)])
        overview = merge.overview(wide, frame)
        return Seen(frame, wide, [], overview, overview)

    effort = guide.effort(effort_name, rules.efforts[effort_name])
    parts = [view for source in SOURCES for view in source(frame, effort, rules)]
    wide = viewer.look([View(frame, effort.glance), *guide.tiles(parts)])
    if len(wide) == 1 and effort.again and _leaves_doubt(wide[0], rules):
        wide += viewer.look([View(frame, effort.again)])
    overview = merge.overview(wide, frame)

    wide_views = [look.view for look in wide]
    views = sources.close_views(overview, frame, wide_views, guide.places(frame), effort, rules, card.objects.reach)
    close = [[look] for look in viewer.look(views)]
    if effort.again:
        further = [(looks, _further_view(looks[0], overview, frame, effort, rules)) for looks in close]
        doubtful = [(looks, view) for looks, view in further if view]
        for (looks, _), look in zip(doubtful, viewer.look([view for _, view in doubtful]), strict=True):
            looks.append(look)
    return Seen(frame, wide, close, overview, merge.merged(overview, frame, close, rules))


def _leaves_doubt(glance: Look, rules: SearchRules) -> bool:
    """Whether a glance is sure neither of an object nor of there being none."""
    return glance.logits.max() < rules.sure_peak and glance.presence > rules.sure_empty


def _further_view(look: Look, overview: np.ndarray, frame: Box, effort: EffortRules, rules: SearchRules) -> View | None:
    """A larger view around what a close look has marked, if that disagrees with the wide looks."""
    if look.presence < rules.rejected:
        return None
    box, logits = merge.blended(overview, frame, [look], rules)
    before, now = overview[box.window] > 0, merge.resized(look.logits, box) > 0
    marked = Box.around(logits > 0)
    if not marked.area or np.count_nonzero(before & now) >= effort.agreement * np.count_nonzero(before | now):
        return None
    candidate = marked.moved(box.x0, box.y0).rescaled(frame_of(overview), frame)
    around = sources.surroundings(candidate, frame, sqrt(look.view.box.area), rules)
    # A small part of a photo has no more to show at a larger size.
    enlarges = look.view.size == effort.close and around.area > effort.close**2
    return View(around, effort.again if enlarges else effort.close)
