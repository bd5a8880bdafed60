"""Where a line that frees a variable is safe, judged from the source alone."""

import textwrap

import pytest

from ttviz_core.structure.frees.points import Points
from ttviz_core.structure.frees.sharing import Judge
from ttviz_core.structure.stacks.replay import Operation, replay
from ttviz_core.structure.stacks.sources import Sources

HELPERS = """
def reads(t): return tt.exp(t)
def may_return(t):
    if flag: return t
    return tt.exp(t)
def may_free(t, consume=False):
    y = tt.exp(t)
    if consume: tt.deallocate(t)
    return y
def remembers(t): cache.append(t)
def stores(t):
    cache.last = t
    return tt.exp(t)
"""


def lines_for_a(body):
    """`body` starts on line 3. Each helper with an operation that it names is taken to have run."""
    text = "import ttnn as tt\ndef forward(x):\n" + textwrap.indent(body, "    ") + HELPERS
    lines, sources = text.split("\n"), Sources({"/m.py": text})

    def frame(number, function):
        return f'  File "/m.py", line {number}, in {function}\n    {lines[number - 1].strip()}\n'

    def first(words, after=0):
        return next(number for number, line in enumerate(lines, 1) if words in line and number >= after)

    stacks = [
        frame(first("tt.exp", first(f"def {name}")), name) + frame(first(f"{name}("), "forward")
        for name in ("reads", "may_return", "may_free", "stores")
        if f"{name}(" in body
    ]
    innermost = replay([Operation("ttnn.exp", sources.sites(stack, "ttnn.exp")) for stack in stacks])
    judge = Judge(sources, [visit for last in innermost for visit in last.outwards()])
    scope = sources.sites(frame(first("(", 3), "forward"), "ttnn.exp")[0].scope
    points = Points(judge, scope, lines)
    return [
        (points.text(point.kind, "a"), point.statement.end_lineno, *([point.replaced.lineno] if point.replaced else []))
        for point in points.frees
        if point.variable == "a"
    ]


FORCED, NAME_ONLY = "tt.deallocate(a)", "del a"


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("b = tt.add(a,\n  x)  # why\nreturn b", [(FORCED, 5)]),
        ("b = tt.exp(a)\nif debug:\n  n = a.shape\nreturn b", [(FORCED, 6), (FORCED, 6)]),
        ("for w in x:\n  b = a * w\nreturn b", [(FORCED, 5)]),
        ("while x:\n  b = tt.exp(a)\n  a = tt.exp(b)\nreturn a", [(FORCED, 5)]),
        ("while x:\n  b = tt.exp(a)\n  if b:\n    continue\n  a = tt.exp(b)\nreturn a", []),
        ("b = reads(a)\nreturn b", [(FORCED, 4)]),
        ("b = tt.exp(a)\nc = tt.exp(b)\ntt.deallocate(a)\nreturn c", [(FORCED, 4, 6)]),
        # Something else may refer to the buffer.
        ("b = tt.reshape(a, s)\nreturn b", [(NAME_ONLY, 4)]),
        ("b = a[0:1]\nreturn b", [(NAME_ONLY, 4)]),
        ("b = tt.add_(a, x)\nreturn b", [(NAME_ONLY, 4)]),
        ("b = tt.exp(x, output_tensor=a)\nreturn b", [(NAME_ONLY, 4)]),
        ("b = unknown(a)\nreturn b", [(NAME_ONLY, 4)]),
        ("b = may_return(a)\nreturn b", [(NAME_ONLY, 4)]),
        ("b = may_free(a)\nreturn b", [(NAME_ONLY, 4)]),
        ("if x:\n  a = tt.to_layout(x)\nb = tt.exp(a)\nreturn b", [(NAME_ONLY, 6)]),
        # It is kept, read later, or freed already.
        ("b = stores(a)\nreturn b", []),
        ("remembers(a)\nb = tt.exp(a)\nreturn b", []),
        ("b = tt.exp(a)\nreturn b, a", []),
        ("skip = a\nb = tt.exp(a)\nreturn b", []),
        ("x.cache = a\nb = tt.exp(a)\nreturn b", []),
        ("x.append(a)\nb = tt.exp(a)\nreturn b", []),
        ("both = [a, x]\nb = tt.exp(a)\nreturn b", []),
        ("later = lambda: a\nb = tt.exp(a)\nreturn b", []),
        ("b = tt.exp(a)\nyield b", []),
        ("b = tt.exp(a)\nreturn locals()", []),
        ("try:\n  b = tt.exp(a)\n  a = f(b)\nexcept E:\n  pass\nreturn a", []),
        ("b = tt.exp(a)\ntt.deallocate(a)\nreturn b", []),
        ("b = tt.exp(a); c = f(b)\nreturn c", []),
    ],
)
def test_a_new_tensor(rest, expected):
    assert lines_for_a(f"a = tt.exp(x)\n{rest}") == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a = reads(x)\nb = tt.exp(a)\nreturn b", [(FORCED, 4)]),
        ("a = may_return(x)\nb = tt.exp(a)\nreturn b", [(NAME_ONLY, 4)]),
        ("a = tt.rms_norm(x, program_config=c)\nb = tt.exp(a)\nreturn b", [(NAME_ONLY, 4)]),
        ("a = tt.split(x)\nb = tt.add(a[0], a[1])\nreturn b", [(NAME_ONLY, 4)]),
        ("a = x.last = tt.exp(x)\nb = tt.exp(a)\nreturn b", []),
        ("if x:\n  a = tt.exp(x)\nb = tt.exp(a) if x else x\nreturn b", []),
        ("global a\na = tt.exp(x)\nb = tt.exp(a)\nreturn b", []),
    ],
)
def test_where_a_tensor_comes_from(body, expected):
    assert lines_for_a(body) == expected
