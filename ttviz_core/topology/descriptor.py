"""Reads one host's cluster descriptor. There is no version field, so every key but `arch` is optional."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ttviz_core.basics import hardware
from ttviz_core.basics.answer import Row
from ttviz_core.basics.errors import ReportError, first_line
from ttviz_core.ingest import documents

_SMALL = 1 << 31
_UNIQUE = 1 << 64
_TOP_KEY = re.compile(r"^(\w+):", re.MULTILINE)
_ATTACHED_CHIP = re.compile(r"^chips_with_mmio:\s*\S", re.MULTILINE)
_LATE_KEYS = {"harvesting", "boards", "boardtype", "chip_to_boardtype"}
_MASKS = {
    "harvest_mask": "harvest_mask",
    "dram_harvesting_mask": "dram_harvest_mask",
    "eth_harvesting_mask": "ethernet_harvest_mask",
}


class Port(NamedTuple):
    """`chip` is a chip id, or at the far end of a remote link a unique id."""

    chip: int
    channel: int


@dataclass(frozen=True)
class Descriptor:
    chips: dict[int, Row]
    coordinates: dict[int, tuple[int, ...]]  # x, y, rack, shelf
    links: list[tuple[Port, Port]]
    remote_links: list[tuple[Port, Port]]
    is_cut_off: bool


def read(path: Path) -> Descriptor:
    text = ""
    try:
        text = documents.read_text(path, documents.MAX_YAML_BYTES)
        return parse(text)
    except ValueError as error:
        state = "is cut off, and cannot be read" if _is_cut_off(text) else "cannot be read"
        raise ReportError(
            f"The cluster descriptor {path.name} {state}: {first_line(error)}. "
            "Copy it again, or write a new one with build/tools/umd/topology in tt-metal."
        ) from error


def parse(text: str) -> Descriptor:
    """Raises ValueError for anything that is not a sound descriptor."""
    document = _document(text)
    chips = {chip: {"arch": _arch(name)} for chip, name in _by_chip(document, "arch").items()}
    if not chips:
        raise ValueError("it lists no chips under arch")
    for chip, facts in _chip_facts(document):
        if chip in chips:
            chips[chip] |= {name: value for name, value in facts.items() if value is not None}
    links = _links(document, "ethernet_connections", "chip")
    remote = _links(document, "ethernet_connections_to_remote_devices", "remote_chip_id")
    linked = {port.chip for link in links for port in link} | {near.chip for near, _ in remote}
    if strangers := linked - chips.keys():
        raise ValueError(f"a link names chip {min(strangers)}, which is not under arch")
    return Descriptor(chips, positions(document, 4), links, remote, _is_cut_off(text))


def _is_cut_off(text: str) -> bool:
    """The writer of every version starts with `arch` and `chips`, and goes on after the links."""
    keys = _TOP_KEY.findall(text)
    # A file written by hand may end with the attached chips, but it lists some, and has its links.
    ends_early = "ethernet_connections" not in keys or not _ATTACHED_CHIP.search(text)
    return keys[:2] == ["arch", "chips"] and _LATE_KEYS.isdisjoint(keys) and ends_early


def positions(document: Any, length: int) -> dict[int, tuple[int, ...]]:
    """The `chips` key, which a descriptor and a mesh mapping share."""
    listed = {
        chip: tuple(_number(value, "chips") for value in _items(values, "chips"))
        for chip, values in _by_chip(document, "chips").items()
    }
    return {chip: values for chip, values in listed.items() if len(values) == length}


def _by_chip(document: Any, key: str) -> dict[int, Any]:
    entries = _fields(_fields(document, "the file").get(key), key)
    return {_number(chip, key): value for chip, value in entries.items()}


def _document(text: str) -> dict[str, Any]:
    try:
        loaded = documents.parse_json(text)
    except ValueError:
        loaded = documents.parse_yaml(text)
    if not isinstance(loaded, dict):
        raise ValueError("it has no keys such as arch")
    # A descriptor saved from a web API comes wrapped.
    return loaded if "arch" in loaded else _fields(loaded.get("data"), "data")


def _chip_facts(document: dict[str, Any]) -> list[tuple[int, Row]]:
    facts: list[tuple[int, Row]] = []
    for key, column in (("boardtype", "board_type"), ("chip_to_boardtype", "board_type"), ("chip_pci_bdfs", "pci")):
        facts += [(chip, {column: _text(value)}) for chip, value in _by_chip(document, key).items()]
    for key, column, limit in (
        ("chip_unique_ids", "unique_id", _UNIQUE),
        ("chip_to_bus_id", "bus_id", _SMALL),
        ("asic_locations", "board_position", _SMALL),
    ):
        known = {chip: value for chip, value in _by_chip(document, key).items() if not _is_null(value)}
        facts += [(chip, {column: _number(value, key, limit)}) for chip, value in known.items()]
    facts += [
        (chip, {"pcie_index": _number(index, "chips_with_mmio")})
        for chip, index in _by_chip(document, "chips_with_mmio").items()
    ]
    for chip, entry in _by_chip(document, "harvesting").items():
        masks = _fields(entry, "harvesting")
        facts.append((chip, {name: _number(masks[key], key) for key, name in _MASKS.items() if key in masks}))
    for number, entry in enumerate(_items(document.get("boards"), "boards")):
        board = _fields(entry, "boards")
        own = {"board": number, "board_id": _text(board.get("board_id")), "board_type": _text(board.get("board_type"))}
        facts += [(_number(chip, "boards"), own) for chip in _items(board.get("chips"), "boards")]
    return facts


def _links(document: dict[str, Any], key: str, far_key: str) -> list[tuple[Port, Port]]:
    def port(entry: Any, chip_key: str) -> Port:
        fields = _fields(entry, key)
        return Port(_number(fields.get(chip_key), key, _UNIQUE), _number(fields.get("chan"), key))

    entries = [_items(entry, key) for entry in _items(document.get(key), key)]
    if any(len(entry) < 2 for entry in entries):
        raise ValueError(f"a link under {key} lacks an end")
    return [(port(entry[0], "chip"), port(entry[1], far_key)) for entry in entries]


def _arch(value: Any) -> str:
    name = (_text(value) or "unknown").lower()
    known = hardware.find_architecture(name)
    return known.name if known else name


def _is_null(value: Any) -> bool:
    return value in (None, "", "~", "null")


def _text(value: Any) -> str | None:
    return str(value) if isinstance(value, str | int) and not _is_null(value) else None


def _number(value: Any, key: str, limit: int = _SMALL) -> int:
    text = (_text(value) or "").lower()
    try:
        number = int(text, 16 if text.startswith("0x") else 10)
    except ValueError:
        number = -1
    if not 0 <= number < limit:
        raise ValueError(f"{key} has {repr(text[:24]) if text else 'no value'} where an id or a count belongs")
    return number


def _items(value: Any, key: str) -> list[Any]:
    if isinstance(value, list):
        return value
    if _is_null(value) or value == {}:
        return []
    raise ValueError(f"{key} should hold a list")


def _fields(value: Any, key: str) -> dict[str, Any]:
    """A map, which the writer often spells as a list of one-entry maps."""
    if _is_null(value):
        return {}
    parts = value if isinstance(value, list) else [value]
    if not all(isinstance(part, dict) for part in parts):
        raise ValueError(f"{key} should hold names with values")
    return {name: item for part in parts for name, item in part.items()}
