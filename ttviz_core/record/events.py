"""What the recorder in the command's Python logged during one pass, and what follows from it."""

import json
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Names the same capture in every pass: its test or program, the program's arguments, and how many came before it.
Key = tuple[str, tuple[str, ...], int]


@dataclass(frozen=True)
class Capture:
    folder: Path
    test: str | None
    program: tuple[str, ...]
    operations: int
    stopped_by: str | None

    @property
    def title(self) -> str:
        """The test without its file, or the script without its folder and suffix."""
        if self.test:
            return self.test.partition("::")[2] or self.test
        script = Path(self.program[0] if self.program else "")
        return (script.parent.name if script.stem == "__main__" else script.stem).lstrip("-") or "python"


class Events:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._by_kind: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for line in (folder / "events").read_text().splitlines():
            with suppress(ValueError):  # A process that is killed may leave half a line.
                event = json.loads(line)
                self._by_kind[event["event"]].append(event)

    @property
    def python(self) -> str:
        """The one that has ttnn."""
        return self._by_kind["ttnn"][0]["python"]

    @property
    def tests(self) -> list[str]:
        return [event["test"] for event in self._by_kind["test"]]

    def captures(self) -> dict[Key, Capture]:
        """Those that hold operations, in the order in which they began."""
        ended = {event["capture"]: event for event in self._by_kind["ended"] if event["operations"]}
        captures = [
            Capture(self._folder / name, began["test"], tuple(began["program"]), end["operations"], end["stopped_by"])
            for began in self._by_kind["began"]
            if (end := ended.get(name := began["capture"]))
        ]
        # Arguments may name temporary files, so they count only where they tell two runs of one program apart.
        variants = Counter(title for title, _ in {(each.title, each.program) for each in captures if not each.test})
        seen: Counter[tuple[str, tuple[str, ...]]] = Counter()
        keyed = {}
        for each in captures:
            source = (each.test or each.title, each.program if not each.test and variants[each.title] > 1 else ())
            keyed[*source, seen[source]] = each
            seen[source] += 1
        return keyed

    def problems(self) -> list[str]:
        """Why captures were lost, or are incomplete."""
        texts = [event["text"] for event in self._by_kind["problem"]]
        ended = {event["capture"] for event in self._by_kind["ended"]}
        for began in self._by_kind["began"]:
            if began["capture"] not in ended:
                texts.append(
                    f"Python crashed or was killed during {began['test'] or 'the program'}, before ttnn could write "
                    "what it had captured. Record a shorter run that ends before that point."
                )
        return list(dict.fromkeys(texts))

    def why_empty(self, *, is_mock: bool) -> str:
        if problems := self.problems():
            return " ".join(problems)
        if self._by_kind["began"]:
            return "A device was opened, but no ttnn operation ran on it."
        if self._by_kind["opening"]:
            remedy = "" if is_mock else " With no card, add --mock n150."
            return f"ttnn could not open a device: see its error above.{remedy}"
        if self._by_kind["ttnn"]:
            return "The command imported ttnn, but opened no device."
        if self._by_kind["importing"]:
            return "ttnn could not be imported: see its error above."
        kept = "A script that sets PYTHONPATH must keep what is there, as in PYTHONPATH=$PWD:$PYTHONPATH."
        if self._by_kind["python"]:
            return f"The command never imported ttnn. Check that it runs the model, in the Python that has ttnn. {kept}"
        return (
            "The command started no Python that ttviz could reach. "
            f"Python must run on this machine, outside any container, and without -I, -E or -S. {kept}"
        )
