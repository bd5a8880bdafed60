"""Finds TT-NN's memory errors in the text of a log.

Terminals wrap lines anywhere, even inside a number, so wordings are matched with all white space taken out.
"""

import re
from dataclasses import replace
from typing import Any

from ttviz_core.memory.answers.request import Kind, Request

# Copying often turns the escape character into one of its spellings, or loses it.
_COLOUR = re.compile(r"(?:\x1b|␛|\^\[|\\x1b|\\u001b|\\033|#033|\\e)\[[\d;]*[A-Za-z]|\[[\d;]+m")
_LINE_PREFIX = re.compile(
    r"""^(?:[ \t]*+(?:
        E(?=[ ]{2}|$)                                                 # pytest
        | (?:[^\t\n]{0,200}+\t){2}(?=\d{4}-)                                 # a CI job and its step
        | \[?(?:(?:\d{4}-)?\d\d-\d\d[T ])?\d\d:\d\d:\d\d[.,\d]*Z?\]?  # a time
        | \[(?![\d(][^\]\n]*-)[^\]\n]{1,60}\](?:<std\w+>)?:?          # a rank or a file, but no range of cores
        | \([^()\n]{0,40}pid=[^()\n]{1,40}\)                          # a worker process
        | (?:ERROR|WARNING|INFO|CRITICAL|FATAL|DEBUG)\b:?
        | [\w.:-]{0,60}[ ]*\|                                         # a logger's column, or a container
        | [>\#│┃]
    ))++""",
    re.VERBOSE | re.MULTILINE,
)
_LINE_SUFFIX = re.compile(r"[│┃|\\][ \t]*$", re.MULTILINE)
# In `ends at 1024 ⏎ 1 failed`, the 1 starts something else. Only a number that ends a message is in doubt.
_BREAK = "\0"
_NEW_NUMBER = re.compile(r"(?<=\d)\s++(?=\d+(?:[ ]+(?!backtrace)[A-Za-z]|[:%/-]|\.\d))")

_PLACEHOLDER = r"\{\w*\}|<\w+>|\.\.\.|…|[NXYZ]"
_NUMBER = rf"\d(?:[,_{_BREAK}]?\d){{0,17}}|{_PLACEHOLDER}"
_LAST_NUMBER = r"0x[\da-fA-F]{1,12}|\d{1,18}+(?:,\d{3}){0,4}+(?!\.\.\.|…|\d)"
_CORES = rf"[\[{{(][-\d\[\]{{}}(),;=xy{_BREAK}]{{0,400}}[\]}})]|\{{\}}"
_FIELDS = {"memory": r"L1_SMALL|L1|DRAM|TRACE|\{\}", "core_range": _CORES, "core_type": "TENSIX|(?:ACTIVE|IDLE)_ETH"}


def _pattern(wording: str) -> re.Pattern[str]:
    """In a wording, `<name>` is a field of `Request`, and `<name$>` a number with no word after it."""

    def field(match: re.Match[str]) -> str:
        return f"(?P<{match[1]}>{_FIELDS.get(match[1], _LAST_NUMBER if match[2] else _NUMBER)})"

    return re.compile(re.sub(r"<(\w+)(\$)?>", field, wording.replace(" ", "")))


# The words that each error starts with, then the parts that a shortened or older message may lack.
_WORDINGS: list[tuple[Kind, list[str]]] = [
    (
        "allocation",
        [
            "Not enough space (?:after considering dependencies)? to allocate (?:<total_bytes> B <memory>)?",
            "across <banks> banks",
            "needs to store <needed_bytes> B",
            r"\(<needed_bytes> B per bank\)",
            "bank size is (?:only)? <bank_bytes> B",
            "allocated: <allocated_bytes> B",
            "free: <free_bytes> B",
            "largest free block: <largest_block_bytes> B",
        ],
    ),
    (
        "clash",
        [
            "(?:circular|dataflow) buffers (?:in program .{1,20}?)? clash with L1 buffers",
            "on core range <core_range>",
            "L1 buffer allocated at <buffer_address> and",
            "region ends at <region_end$>",
        ],
    ),
    (
        "circular_buffers",
        [
            "(?:circular|dataflow) buffers (?:on core range (?:<core_range>|.{0,20}?))? grow to (?:<region_end> B)?",
            "max L1 size of <bank_bytes> B",
        ],
    ),
    (
        "address_limit",
        ["Cannot allocate at an address below (?:<region_end$>)?", "Allocation at <buffer_address$>"],
    ),
    (
        "scratch_room",
        ["streaming circular buffers require (?:<needed_bytes> bytes)?", "but only <bank_bytes> bytes of the"],
    ),
    ("trace_region", ["Creating trace buffers of size (?:<needed_bytes> B)?", "but only <bank_bytes> B"]),
    ("trace_overlap", ["Trace buffer at address (?:<buffer_address>|.{1,20}?) overlaps"]),
    ("shard", [r"Cannot set circular buffer size to (?:<needed_bytes> \. This)?", "bank size of <bank_bytes> B"]),
    ("shard", ["Circular buffer size <needed_bytes> B exceeds allocated L1", "bank size of <bank_bytes> B"]),
    (
        "kernel_config",
        [r"Program size \(<needed_bytes>\) too large for kernel config buffer", r"^\(<bank_bytes>\)", "on <core_type>"],
    ),
    ("arena", ["Persistent L1 arena is out of memory", "cannot place <needed_bytes> bytes", "on cores <core_range>"]),
]
_PATTERNS = [(kind, [_pattern(part) for part in parts]) for kind, parts in _WORDINGS]
_LONGEST_MESSAGE = 700


def parse(log: str) -> list[Request]:
    """Each error in the text, in order. One that is printed again, whole or shortened, counts once."""
    text = _squeezed(log)
    starts = sorted(
        ((head, kind, parts) for kind, (first, *parts) in _PATTERNS for head in first.finditer(text)),
        key=lambda start: start[0].start(),
    )
    ends = [head.start() for head, _, _ in starts[1:]] + [len(text)]
    found: list[dict[str, Any]] = []
    for (head, kind, parts), end in zip(starts, ends, strict=False):
        rest = text[head.end() : min(end, head.end() + _LONGEST_MESSAGE)]
        said: dict[str, Any] = {"kind": kind}
        for match in filter(None, (head, *(part.search(rest) for part in parts))):
            said |= _values(match)
        if not any(said.items() <= other.items() for other in found):
            found = [other for other in found if not other.items() <= said.items()] + [said]
    return [_completed(Request(**said)) for said in found]


def _squeezed(log: str) -> str:
    text = "\n".join(log.replace(_BREAK, "").replace("\\n", "\n").splitlines())
    text = _LINE_SUFFIX.sub("", _LINE_PREFIX.sub("", _COLOUR.sub("", text)))
    # A colour code can itself be wrapped.
    return _COLOUR.sub("", "".join(_NEW_NUMBER.sub(_BREAK, text).split()))


def _values(match: re.Match[str]) -> dict[str, str | int]:
    values: dict[str, str | int] = {}
    for name, written in match.groupdict().items():
        text = (written or "").replace(_BREAK, "")
        if not text or re.fullmatch(_PLACEHOLDER, text):
            continue
        if name == "core_range":
            values[name] = re.sub(r"(\d+-\d+|\))-", r"\1 - ", text)
        elif name in _FIELDS:
            values[name] = text
        else:
            values[name] = int(text.replace(",", ""), 16 if text.startswith("0x") else 10)
    return values


def _completed(request: Request) -> Request:
    """Adds what follows from the figures that are there."""
    if request.kind in ("trace_region", "trace_overlap"):
        return replace(request, memory="TRACE")
    if request.kind == "allocation" and request.total_bytes is None:
        return replace(request, memory="memory")
    if request.needed_bytes is None and request.total_bytes and request.banks:
        request = replace(request, needed_bytes=-(-request.total_bytes // request.banks), is_needed_a_bound=True)
    if request.bank_bytes is None and request.allocated_bytes is not None and request.free_bytes is not None:
        request = replace(request, bank_bytes=request.allocated_bytes + request.free_bytes)
    return request
