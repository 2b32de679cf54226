"""The encoders' weights on the Hugging Face hub, which is contacted only for a missing or damaged file.

As a program, it downloads one file. That runs in a process of its own, as the hub's library takes the switch for
its usage reporting from the environment, once, and the host program's settings must stay as they are.
"""

import os
import subprocess
import sys
from pathlib import Path

from crypsis.common.errors import CrypsisError
from crypsis.common.files import file_hash
from crypsis.common.progress import note
from crypsis.models.card import HubFile

FILE_NAME = "model.safetensors"
LONGEST_WAIT = 2_000_000  # seconds; the hub's HTTP client fails on a timeout that is meant as "for ever"


def cached(source: HubFile) -> Path | None:
    """The file in the hub library's cache, whole or not; None if it has not been downloaded."""
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(source.repository, FILE_NAME, revision=source.revision)
    return Path(path) if isinstance(path, str) else None


def fetch(source: HubFile) -> Path:
    """The whole file, downloaded if need be. Its folder is named after its revision."""
    path = cached(source)
    if path and _is_whole(path, source):
        return path
    state = "damaged" if path else "not cached"
    note(f"Downloading the encoder {source.repository} ({'again, as its file is damaged' if path else 'once'})")
    command = [sys.executable, "-P", "-m", __name__, source.repository, source.revision or "main", state]
    quiet = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_VERBOSITY": "error", "PYTHONWARNINGS": "ignore"}
    environment = os.environ | quiet | {"PYTHONIOENCODING": "utf-8"}
    download = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=environment)
    if download.returncode == 0 and (path := cached(source)) and _is_whole(path, source):
        return path
    cause = download.stdout.decode(errors="replace").strip() or "the file did not arrive whole"
    raise CrypsisError(
        f"the encoder {source.repository} is {state} and could not be downloaded from huggingface.co ({cause}); "
        "mend that and try again, or use a model that embeds its encoder (crypsis export)"
    )


def _is_whole(path: Path, source: HubFile) -> bool:
    from safetensors import SafetensorError, safe_open

    if source.sha256:
        return file_hash(path) == source.sha256
    try:
        with safe_open(path, "numpy"):
            return True
    except SafetensorError:
        return False


def _download(repository: str, revision: str, state: str) -> None:
    if timeout := os.environ.get("HF_HUB_ETAG_TIMEOUT"):
        os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(timeout), LONGEST_WAIT))
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(repository, FILE_NAME, revision=revision, force_download=state == "damaged")
    except Exception as error:  # the library passes on whatever its HTTP clients raise
        cause = error.__cause__ if isinstance(error.__cause__, Exception) else error
        text = getattr(cause, "strerror", None) or str(cause).strip() or type(cause).__name__
        print(text.splitlines()[0])
        sys.exit(1)


if __name__ == "__main__":
    _download(*sys.argv[1:])
