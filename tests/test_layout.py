import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import crypsis
from crypsis.models.registry import ARCHITECTURES

ROWS = ["cli", "web", "batch annotation synthesis", "results training", "inference evaluation"]
ROWS += ["runtimes", "models losses", "data", "common"]
ROOT = Path(crypsis.__file__).parent
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.glob("*/**/*.py")
}


def imports(path):
    """The files of Crypsis that a file imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names = [(f"{node.module}.{alias.name}", node.module) for alias in node.names]
        else:
            names = [(alias.name,) for alias in node.names] if isinstance(node, ast.Import) else []
        for options in names:
            if options[0].split(".")[0] == "crypsis":
                yield next(name for option in options if (name := option.removeprefix("crypsis.")) in FILES)


def test_a_folder_imports_only_from_rows_below_its_own():
    row = {name: place for place, names in enumerate(ROWS) for name in names.split()}
    assert {name.split(".")[0] for name in FILES} == row.keys()
    for name, path in FILES.items():
        own = name.split(".")[0]
        for other in (imported.split(".")[0] for imported in imports(path)):
            assert other == own or row[other] > row[own], f"{path} imports {other}"


def test_no_files_import_each_other_in_a_circle():
    order = TopologicalSorter({name: set(imports(path)) for name, path in FILES.items()}).static_order()
    assert set(order) == FILES.keys()


def test_only_the_registry_and_its_own_folder_name_a_network():
    naming = re.compile(rf"""["'.]({"|".join(ARCHITECTURES)})(-\w+)?["'.]""")
    for name, path in FILES.items():
        if name != "models.registry" and name.split(".")[1:2] not in ([network] for network in ARCHITECTURES):
            assert not naming.search(path.read_text("utf-8")), path
