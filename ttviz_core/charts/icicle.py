"""The model as an icicle, in plain HTML. It runs from left to right, so that names have room."""

from collections.abc import Callable
from dataclasses import dataclass
from html import escape

from ttviz_core.basics import units
from ttviz_core.charts import palette
from ttviz_core.structure.answers.model import Box, ModelTree

HEIGHT = 400
_LEVELS = 4
# In pixels: the least for a box of its own, for a name, and for a second line.
_THINNEST, _ONE_LINE, _TWO_LINES = 2, 13, 32
_PART_NAMES = {"attention": "Attention", "mlp": "MLP", "moe": "MoE", "head": "Head", "sampling": "Sampling"}


def html(tree: ModelTree, address: Callable[[Box], str]) -> str:
    """`address` gives where a click on a module or an item leads."""
    if not tree.top.amount:
        return ""
    icicle = _Icicle(tree, address, min(_LEVELS, _depth(tree.top)))
    parts = {box.part for box in (tree.top, *tree.top.descendants()) if box.amount}
    keys = "".join(
        f'<span><i style="background: {_fill(part, is_module=True)}"></i>{name}</span>'
        for part, name in _PART_NAMES.items()
        if part in parts
    )
    hint = f"<span>Click a module to drill down, or one of its {tree.wording.item}s to open it.</span>"
    boxes = icicle.column(tree.top, 0, tree.top.part)
    return f'<div class="icicle" style="height: {HEIGHT}px">{boxes}</div><div class="keys">{keys}{hint}</div>'


def _depth(box: Box) -> int:
    return max((1 + _depth(child) for child in box.children if child.amount), default=0)


def _fill(part: str | None, *, is_module: bool) -> str:
    """Translucent, so that the text of either theme can be read on it."""
    return palette.MODEL_PARTS.get(part or "", palette.GREY) + ("80" if is_module else "38")


@dataclass(frozen=True)
class _Icicle:
    tree: ModelTree
    address: Callable[[Box], str]
    levels: int

    def column(self, parent: Box, level: int, part: str | None) -> str:
        """The children of `parent`, from the top down. Those too thin to see share the last box."""
        shown = [box for box in parent.children if self._pixels(box) >= _THINNEST]
        thin = [box for box in parent.children if 0 < self._pixels(box) < _THINNEST]
        if thin:
            shown.append(Box(kind="rest", name=f"{len(thin):,} more", amount=sum(box.amount for box in thin)))
        return f'<div class="column">{"".join(self._row(box, level, box.part or part) for box in shown)}</div>'

    def _pixels(self, box: Box) -> float:
        return HEIGHT * box.amount / self.tree.top.amount

    def _row(self, box: Box, level: int, part: str | None) -> str:
        has_inner = bool(box.children) and level + 1 < self.levels
        width = 100 / (self.levels - level) if has_inner else 100
        style = f"width: {width:.2f}%; background: {_fill(part, is_module=box.kind == 'module')}"
        if box.differs:
            style += f"; outline-color: {palette.RED}"
        link = "" if box.kind == "rest" else f' href="{escape(self.address(box))}"'
        classes = f"box {box.kind}{' odd' if box.differs else ''}"
        cell = f'<a class="{classes}"{link} style="{style}" title="{escape(self._tooltip(box))}">{self._label(box)}</a>'
        inner = self.column(box, level + 1, part) if has_inner else ""
        return f'<div class="row" style="height: {self._pixels(box):.2f}px">{cell}{inner}</div>'

    def _label(self, box: Box) -> str:
        pixels = self._pixels(box)
        if pixels < _ONE_LINE:
            return ""
        name = box.name.replace("DeviceOperation", "")
        times = f" ×{box.layers:,}" if box.layers > 1 else ""
        title = f"<b>{'▲ ' if box.differs else ''}{escape(name)}{times}</b>"
        amount = self.tree.wording.text(box.amount)
        if pixels < _TWO_LINES:
            return f"<span>{title} {amount}</span>"
        lines = [title, f"{amount} · {self.tree.share(box.amount, self.tree.top.amount)}"]
        if box.layers > 1 and pixels >= 2 * _TWO_LINES:
            lines.append(self.tree.each(box))
        return "".join(f"<span>{line}</span>" for line in lines)

    def _tooltip(self, box: Box) -> str:
        tree = self.tree
        lines = [
            f"{box.path or box.name}{f' ({box.class_name})' if box.class_name else ''}",
            f"{tree.wording.text(box.amount)}, {tree.share(box.amount, tree.total)} of the model",
        ]
        if box.count > 1 and box.kind == "module":
            lines.append(f"{box.count:,} instances, {tree.each(box)}")
        elif box.count > 1:
            lines.append(f"{units.count(box.count, tree.wording.item)}; a click opens the largest")
        if box.peak_bytes:
            lines.append(f"Up to {units.size(box.peak_bytes)} of L1 is seen in use while it runs")
        if box.differs:
            lines.append(f"Unlike its fellows, it {box.differs}")
        return "\n".join(lines)
