"""`crypsis check`."""

from pathlib import Path
from statistics import mean, median
from typing import Annotated, Any

from typer import Argument, Exit

USES: dict[Any, str] = {"train": "to train on", "val": "to validate on", "test": "to test on", None: "in no split"}
LABELS = {"mask": "masks", "scribble": "scribbles", "boxes": "labels of boxes", "present": "labels without a shape"}


def check(
    data: Annotated[list[Path], Argument(help="Data sets. Give the test sets too, to find shared photos.")],
) -> None:
    """Check pairing, sizes and labels, and find the same photo in two sets or splits."""
    from crypsis.data.audit import audit, shared_photos

    audits = [audit(root) for root in data]
    for report in audits:
        print(f"{report.root}: {report.photos} photos")
        if set(report.splits) - {"train"}:
            print(f"  {', '.join(f'{report.splits[key]} {use}' for key, use in USES.items() if report.splits[key])}")
        if sides := report.sides:
            print(f"  longer side {min(sides)} to {max(sides)} px, median {median(sides):.0f}")
        for kind, shares in report.shares.items():
            print(f"  {len(shares)} {LABELS[kind]}, which mark {mean(shares):.1%} of the pixels")
        if report.kinds:
            counts = (f"{kind or 'without a kind'} {count}" for kind, count in report.kinds.items())
            print(f"  objects: {', '.join(counts)}")
        if report.cameras:
            print(f"  {len(report.cameras)} cameras")
        for encoding, count in report.encodings.most_common():
            print(f"  {count} × {encoding}")
        for title, lines in (("note", report.remarks), ("problem", report.problems)):
            print("".join(f"  {title}: {line}\n" for line in lines), end="")
    pairs = list(shared_photos(audits))
    for first, second in pairs:
        print(f"problem: the same photo in two sets: {first} and {second}")
    problems = len(pairs) + sum(len(report.problems) for report in audits)
    print(f"{problems} problems" if problems else "No problems")
    if problems:
        raise Exit(1)
