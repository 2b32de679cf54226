"""A bounded cache on disk, for decoded photos and for the frozen encoder's features."""

import shutil
import threading
from pathlib import Path

import safetensors.torch
from torch import Tensor


class DiskCache:
    """Keeps what comes first until the budget is spent. The rest is computed again whenever it is needed."""

    def __init__(self, folder: Path, gigabytes: float) -> None:
        self.folder = folder
        self.clear()
        folder.mkdir(parents=True)
        self.room = min(gigabytes * 1e9, shutil.disk_usage(folder).free / 2)
        self.keys: set[str] = set()
        self.lock = threading.Lock()

    def get(self, key: str) -> list[Tensor] | None:
        """The tensors under a key; None if they were not kept."""
        if key not in self.keys:
            return None
        tensors = safetensors.torch.load_file(self.folder / key)
        return [tensors[str(place)] for place in range(len(tensors))]

    def put(self, key: str, tensors: list[Tensor]) -> None:
        """Keeps tensors under a key, if there is room."""
        size = sum(tensor.nbytes for tensor in tensors)
        with self.lock:
            if size > self.room or key in self.keys:
                return
            self.room -= size
            named = {str(place): tensor.cpu().contiguous() for place, tensor in enumerate(tensors)}
            (self.folder / key).write_bytes(safetensors.torch.save(named))
            self.keys.add(key)

    def clear(self) -> None:
        """Deletes the cache's folder."""
        shutil.rmtree(self.folder, ignore_errors=True)
