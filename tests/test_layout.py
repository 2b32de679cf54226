import re
from pathlib import Path

import crypsis

ROWS = ["cli", "web", "batch annotation synthesis", "results training", "inference evaluation"]
ROWS += ["runtimes", "models losses", "data", "common"]


def test_a_folder_imports_only_from_rows_below_its_own():
    row = {name: place for place, names in enumerate(ROWS) for name in names.split()}
    root = Path(crypsis.__file__).parent
    for path in root.glob("*/**/*.py"):
        own = path.relative_to(root).parts[0]
        for other in re.findall(r"from crypsis\.(\w+)", path.read_text("utf-8")):
            assert other == own or row[other] > row[own], f"{path} imports {other}"
