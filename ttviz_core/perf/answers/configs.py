"""Program configs to try on a matmul."""

from dataclasses import dataclass

from ttviz_core.basics.answer import Answer


@dataclass(frozen=True)
class ProposedConfig(Answer):
    """`code` is an argument of the call, to paste. It takes the same tensors as the call does now."""

    code: str
    reason: str


@dataclass(frozen=True)
class MatmulConfigs(Answer):
    """Up to three configs for the op with this ID. `notes` say what to mind, or why there are none."""

    op_id: int
    proposals: list[ProposedConfig]
    notes: list[str]

    @property
    def title(self) -> str:
        return f"Configs to try at ID {self.op_id}" if self.proposals else f"No config to paste at ID {self.op_id}"
