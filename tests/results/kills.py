"""Killing a run at a chosen moment, within the test's own process."""

import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest import mock


class Killed(BaseException):
    pass


@contextmanager
def killed_after(changes):
    """After so many changes to the disk, every further one fails, as for a dead process. A line is left torn."""
    left = [changes]

    def dying(original, is_change=lambda *_: True, last_gasp=lambda *_: None):
        def method(*arguments, **options):
            if is_change(*arguments) and threading.current_thread() is threading.main_thread():
                left[0] -= 1
                if left[0] == -1:
                    last_gasp(*arguments)
                if left[0] < 0:
                    raise Killed
            return original(*arguments, **options)

        return method

    def tear(path, *_):
        with open(path, "ab") as file:  # noqa: PTH123
            file.write(b'{"path": "to')

    with ExitStack() as stack, suppress(Killed):
        if changes is not None:
            appending = dying(Path.open, lambda path, *mode: mode == ("ab",) and path.suffix == ".jsonl", tear)
            stack.enter_context(mock.patch.object(Path, "open", appending))
            stack.enter_context(mock.patch.object(Path, "replace", dying(Path.replace)))
            stack.enter_context(mock.patch.object(Path, "unlink", dying(Path.unlink, Path.exists)))
        yield
