"""What a run can be asked about its model, and about its two reports together."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ttviz_core.basics import lazy
from ttviz_core.basics.answer import Table
from ttviz_core.engine.questions import Questions

if TYPE_CHECKING:
    from ttviz_core.memory import scope
    from ttviz_core.memory.answers.usage import OperationRange
    from ttviz_core.structure import link_status
    from ttviz_core.structure.answers.graph import Graph, GraphOptions, GraphPlace
    from ttviz_core.structure.answers.link import LinkStatus
    from ttviz_core.structure.answers.model import Measure, ModelTree
    from ttviz_core.structure.answers.source import Listing
    from ttviz_core.structure.answers.whole_model import ModelSize, WholeModel
    from ttviz_core.structure.graph import building, reading
    from ttviz_core.structure.tree import model, source
    from ttviz_core.structure.whole_model import estimate, weights
else:
    (scope,) = lazy.modules("ttviz_core.memory", "scope")
    (link_status,) = lazy.modules("ttviz_core.structure", "link_status")
    building, reading = lazy.modules("ttviz_core.structure.graph", "building reading")
    model, source = lazy.modules("ttviz_core.structure.tree", "model source")
    estimate, weights = lazy.modules("ttviz_core.structure.whole_model", "estimate weights")


class StructureQuestions(Questions):
    def link(self) -> tuple[bool, str] | None:
        """Whether the trace is linked to the memory report, and how well or why not. None unless the run has both."""
        return link_status.about_link(self._database)

    def link_status(self) -> LinkStatus | None:
        """The same as `link`, with the counts behind it."""
        return link_status.link_status(self._database)

    def model(self, module: str | None = None, *, by: Measure | None = None, rank: int | None = None) -> ModelTree:
        """The tree of modules, with equal layers folded. `module` is a path, or a pattern such as `layers[*].mlp`.

        `by` is `time`, `DRAM`, `L1` or `ops`. Where the run lacks it, the first that it has is taken.
        """
        return model.describe(self._database, by, module, rank)

    def whole_model(self, size: ModelSize) -> WholeModel:
        """Time per token, tokens a second and their floor, for a model of which the trace holds a few layers."""
        return estimate.describe(weights.of(self._database, size.layers), size)

    def layer_kinds(self) -> dict[str, int]:
        """The kinds that a `ModelSize` can count, each with how many of them the trace holds."""
        return weights.offered(self._database)

    def model_contents(self, tree: ModelTree) -> Table:
        """Each op or buffer that counts towards the tree's module."""
        return model.contents(self._database, tree)

    def model_source(self, tree: ModelTree) -> list[Listing]:
        """The functions that run the tree's module, with the cost of each line. Needs Python stacks."""
        return source.listings(self._database, tree)

    def graph(self, part: OperationRange | None = None, options: GraphOptions | None = None) -> Graph:
        """The flow of tensors between operations and modules, as far as its boxes are open."""
        from ttviz_core.structure.answers.graph import GraphOptions

        return building.build(scope.of(self._database, part), options or GraphOptions())

    def find_in_graph(self, text: str, part: OperationRange | None = None) -> list[GraphPlace]:
        """The first modules, operations and tensors that match a path, number, name, file or shape."""
        return reading.search(scope.of(self._database, part), text)
