"""The one exception for faults that a user can fix."""

import errno


class CrypsisError(Exception):
    """Bad input or a bad environment. The message names the cause and, where it can, the fix."""


# How OpenCV, C++ libraries and the system say that memory ran out, in exceptions of their own.
OUT_OF_MEMORY = ("insufficient memory", "failed to allocate", "bad_alloc", "bad allocation", "cannot allocate memory")
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)  # no later file could be written either


def is_out_of_memory(error: Exception) -> bool:
    """Whether an exception, of Python or of a native library, means that memory ran out."""
    if isinstance(error, CrypsisError):
        return False
    return isinstance(error, MemoryError) or any(words in str(error).lower() for words in OUT_OF_MEMORY)


def describe(error: Exception) -> str:
    """One line for the user; for a system error, with the usual remedy."""
    if is_out_of_memory(error):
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
