"""What a worker process does so that it never outlives the program that started it."""

import multiprocessing
import os
import signal
import threading


def follow_parent() -> None:
    """Leaves Ctrl+C to this process's parent, and ends this process when the parent ends, however that does."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches every process of the terminal
    threading.Thread(target=end_with_parent, daemon=True).start()
