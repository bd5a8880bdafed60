"""Paths of a model's modules, such as `layers[2].mlp.w3`. Folded, `layers[*].mlp.w3` is that module in every layer.

SQL has `folded` and `segments` too, as the macros `_folded` and `_path_segments`.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from ttviz_core.basics import units

NO_MODULE = "(no module)"
# Signposts number layers in words, as in `layer_3`. `w1` and `w2` are two modules.
NUMBERED_WORD = r"(?:layer|block|decoder|encoder|expert)s?[ _-]?"

_SEGMENT = re.compile(r"(?:\[[^\]]*\]|[^.])+")
_INDEX = re.compile(r"\[\d+\]")
_WORDED = re.compile(rf"(?i)({NUMBERED_WORD})\d+([^\d.]*(?:\.|$))")
_NUMBER = r"(\[\d+\]|\d+)"
_LAYERS = re.compile(r"(?i)(layer|block|decoder|encoder|\bh)s?[ _-]?\[\*\]")
# A sum lies "in" a module that has the first share of it, and "mostly in" one that has the second.
_NEARLY_ALL = 0.95
_MOST = 2 / 3
# Beside the layer that has most, one with less than this share of that is not worth naming.
_MINOR_SHARE = 0.2


def folded(path: str) -> str:
    return _INDEX.sub("[*]", _WORDED.sub(r"\1[*]\2", path))


def segments(path: str) -> list[str]:
    """A dot inside brackets belongs to a key, as in `blocks['a.b']`."""
    return _SEGMENT.findall(path)


def lineage(path: str) -> list[str]:
    """The modules around this one, from the outermost, and then itself."""
    steps = segments(path)
    return [".".join(steps[:depth]) for depth in range(1, len(steps) + 1)]


def choices(innermost: Iterable[str]) -> list[str]:
    """These modules and all around them, each once. Those that stand for all layers come first."""
    paths = dict.fromkeys(outer for path in innermost for outer in lineage(path))
    return list(dict.fromkeys([*map(folded, paths), *paths]))


def pattern(path: str) -> str:
    """A regular expression for the module and all inside it. The path may be folded."""
    return "^" + re.escape(path).replace(r"\[\*\]", _NUMBER) + r"($|[.\[])"


def common(paths: Collection[str]) -> str:
    """One path for several that fold alike. It keeps the indexes that they share."""
    pieces = zip(*(re.split(_NUMBER, path) for path in paths), strict=False)
    return "".join(own[0] if len(set(own)) == 1 else "[*]" for own in pieces)


def counted(path: str, instances: int) -> str:
    """Such as `layers[*].mlp.w3 (32 layers)`."""
    if instances < 2:
        return path
    is_layers = path.count("[*]") == 1 and _LAYERS.search(path)
    return f"{path} ({units.count(instances, 'layer' if is_layers else 'instance')})"


def named(paths: Collection[str]) -> str:
    """Paths that fold alike, as one name with their count."""
    return counted(common(paths), len(set(paths)))


def location(amounts: Iterable[tuple[str | None, float]]) -> str | None:
    """The innermost module that has most of a sum, such as `mostly in layers[*].mlp (32 layers)`, if there is one.

    Modules that go against the sum are set aside, so that one which only cancels another is not named.
    """
    net: dict[str | None, float] = defaultdict(float)
    for path, amount in amounts:
        net[path] += amount
    total = sum(net.values())
    along = {path: abs(amount) for path, amount in net.items() if amount * total > 0}
    whole = sum(along.values())
    groups: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for path, amount in along.items():
        for outer in lineage(path) if path else ():
            groups[folded(outer)][outer] += amount / whole
    holding = [name for name, shares in groups.items() if sum(shares.values()) > _MOST]
    if not holding:
        return None
    shares = groups[max(holding, key=len)]
    least = _MINOR_SHARE * max(shares.values())
    major = {path: share for path, share in shares.items() if share >= least}
    chosen = major if sum(major.values()) > _MOST else shares
    return f"{'in' if sum(chosen.values()) >= _NEARLY_ALL else 'mostly in'} {named(chosen)}"
