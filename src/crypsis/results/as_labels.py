"""Stored findings in the terms of labels, to score them or to hand them to a labelling tool."""

from dataclasses import replace

from crypsis.data.labels.objects import Annotation
from crypsis.data.labels.run_lengths import object_in_runs, unpacked
from crypsis.results.records import Findings


def annotation_of(findings: Findings) -> Annotation:
    """The objects of one photo or frame, with their kinds."""
    width, height = findings.width, findings.height
    shapes = [(object_in_runs(unpacked(one.mask["counts"]), width, height), one.kind) for one in findings.objects]
    return Annotation(width, height, [replace(shape, kind=kind) for shape, kind in shapes if shape])
