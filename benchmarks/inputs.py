"""Large inputs, built by repeating real ones."""

import csv
import itertools
from pathlib import Path


def repeated_trace(source: Path, rows: int, target: Path) -> Path:
    """Host times and call counts move on with each repeat, as in a longer run."""
    with source.open(newline="", encoding="utf-8") as file:
        header, *body = csv.reader(file)
    moving = [header.index(name) for name in ("HOST START TS", "HOST END TS", "GLOBAL CALL COUNT")]
    strides = {column: max(int(row[column]) for row in body) for column in moving}
    with target.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for number, row in enumerate(itertools.islice(itertools.cycle(body), rows)):
            moved = list(row)
            for column, stride in strides.items():
                moved[column] = str(int(row[column]) + number // len(body) * stride)
            writer.writerow(moved)
    return target
