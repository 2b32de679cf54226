"""A model file or an export, as the graph that a runtime is given."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from crypsis.models.card import EXPORT_INSIDES, EXPORT_SUFFIXES, Card, read_card
from crypsis.models.migration import current

if TYPE_CHECKING:
    from crypsis.models.graphs import Graph

LONGEST_SIDE = 4  # of an input, in sizes of the model; a search's longest is about 2.3


@dataclass(frozen=True)
class Model:
    """A file, and its card with any option that the user changed. ONNX is imported only to make a graph."""

    path: Path
    card: Card

    @property
    def is_export(self) -> bool:
        """Whether the file is a finished graph, rather than a model file."""
        return self.path.suffix in EXPORT_SUFFIXES

    @contextmanager
    def with_graphs(self) -> Iterator["Model"]:
        """The model itself, or a migrated copy if its file is too old to hold graphs."""
        if self.is_export:
            yield self
            return
        with current(self.path) as path:
            card = read_card(path)
            yield Model(path, replace(card, options=card.options | self.card.options))

    def precisions(self, floats: list[str]) -> list[str]:
        """What a runtime with these floating-point types can run it in, most exact first."""
        if self.card.int8:
            return ["int8"] if self.is_export else [*floats, "int8"]
        return floats

    def onnx_file(self, int8: bool) -> bytes:
        """An ONNX file from one image to `OUTPUTS`."""
        if not self.is_export:
            return self.graph(batch=1, int8=int8).to_bytes()
        from crypsis.models.graphs import float_outputs
        from crypsis.models.onnx_files import read_onnx

        model = read_onnx(self.path)
        model.graph.output.extend(float_outputs(EXPORT_INSIDES))
        model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
        return model.SerializeToString()

    def graph(self, batch: int | None, int8: bool) -> "Graph":
        """A model file's graph with its weights, for this batch or any. A model that searches takes many sizes."""
        from crypsis.models.graphs import assemble, read_ranges
        from crypsis.runtimes.folding import fold
        from crypsis.runtimes.positions import resample_by_products
        from crypsis.runtimes.quantisation import quantise

        graph = assemble(self.path, self.card)
        fold(graph, batch, None if self.card.search else self.card.preprocessing.size)
        if rules := self.card.search:
            resample_by_products(graph, longest=LONGEST_SIDE * rules.size // rules.stride)
        if int8:
            quantise(graph, read_ranges(self.path))
        return graph
