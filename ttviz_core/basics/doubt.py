"""A reason not to take figures at face value."""

from dataclasses import dataclass

from ttviz_core.basics.answer import Answer


@dataclass(frozen=True)
class Doubt(Answer):
    """`kind` is a stable name for programs. `fact` is what the data shows, and `remedy` what to do about it."""

    kind: str
    title: str
    fact: str
    remedy: str = ""

    def __str__(self) -> str:
        return f"{self.fact} {self.remedy}".rstrip()
