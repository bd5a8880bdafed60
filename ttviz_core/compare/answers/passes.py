"""How many passes two compared runs have, in words."""

from dataclasses import dataclass

from ttviz_core.basics.answer import Answer


@dataclass(frozen=True)
class PassCount(Answer):
    """`joined` is how many of the repeats that were found make one pass, to match the other run's."""

    passes: int
    may_be_layers: bool = False
    joined: int = 1


@dataclass(frozen=True)
class ComparedPasses(Answer):
    before: PassCount
    after: PassCount

    @property
    def has_repeats(self) -> bool:
        return self.before.passes > 1 or self.after.passes > 1

    def sentence(self, when: str = "") -> str:
        """Empty when each run is one pass. `when` says where the count changed."""
        before, after = self.before.passes, self.after.passes
        if not self.has_repeats:
            return ""
        if before == after:
            return f"Times are for one pass; each run has {before:,}."
        counts = f"Times are for one pass; the number of passes went from {before:,} to {after:,}{when}."
        if self.before.may_be_layers or self.after.may_be_layers:
            change = f"{abs(after - before):,} {'more' if after > before else 'fewer'}"
            return f"{counts} If these are layers, the model has {change}: a signpost before each pass would tell."
        return counts

    def joining(self) -> str:
        """Empty unless repeats were joined."""
        return " ".join(
            f"The {side} run's repeats are taken {own.joined:,} at a time, to match one pass of the other."
            for side, own in (("earlier", self.before), ("later", self.after))
            if own.joined > 1
        )
