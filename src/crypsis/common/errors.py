"""The one exception for faults that a user can fix."""

import errno


class CrypsisError(Exception):
    """Bad input or a bad environment. The message names the cause and, where it can, the fix."""


def describe(error: Exception) -> str:
    """One line for the user; for a system error, with the usual remedy."""
    if isinstance(error, MemoryError):
        return "out of memory; close other programs, or lower --max-megapixels"
    if not isinstance(error, OSError) or error.errno is None:
        return str(error)
    remedy = {
        errno.ENOSPC: "free some space, then run the same command again",
        errno.EROFS: "choose a folder that you can write to",
        errno.EACCES: "check its permissions, or choose another place",
    }.get(error.errno)
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror}" + (f"; {remedy}" if remedy else "")


def name_some(names: list[str], most: int = 10) -> str:
    """The names as an indented list, cut after `most`."""
    shown = names[:most] + ([f"... and {len(names) - most} more"] if len(names) > most else [])
    return "".join(f"\n  {name}" for name in shown)
