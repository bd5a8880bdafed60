"""Large DRAM tensors that are mostly the zeros which fill them up to whole tiles."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.findings.model import WORTHWHILE_SHARE, Finding
from ttviz_core.findings.study import Study

# Decoding pads many small tensors, which costs next to nothing.
_LEAST_PADDING_BYTES = 16 << 20

# A tensor is listed under several ids, and again in every pass, so each shape counts once.
_PADDED = f"""
    SELECT _tensor_label(t.tensor_id, written_as, o.module) AS what,
        coalesce(n.source_file, o.source_file) AS source_file, coalesce(n.source_line, o.source_line) AS source_line,
        t.rank, operation_id, size_bytes, padding_bytes,
        tensor_id, _dimensions_text(shape) || ' is stored as ' || _dimensions_text(padded_shape) AS detail,
        (bytes_per_bank * (padding_bytes / size_bytes))::BIGINT AS bytes_per_bank
    FROM tensors t LEFT JOIN (SELECT rank, tensor_id, bytes_per_bank FROM _tensor_sizes) USING (rank, tensor_id)
    LEFT JOIN _tensor_names n USING (rank, tensor_id)
    LEFT JOIN operations o ON o.rank = t.rank AND operation_id = coalesce(producer_id, consumer_ids[1])
    WHERE memory = 'DRAM' AND view_of IS NULL AND t.rank = coalesce($rank, t.rank)
        AND padding_bytes >= {_LEAST_PADDING_BYTES} AND 2 * padding_bytes >= size_bytes
    QUALIFY row_number() OVER (PARTITION BY shape, dtype ORDER BY operation_id NULLS LAST, t.rank, tensor_id) = 1
    ORDER BY padding_bytes DESC, tensor_id"""


def find(study: Study) -> Iterator[Finding]:
    padded = study.database.query(_PADDED, rank=study.rank).rows() if study.hosts else []
    if not padded:
        return
    worst, peak = padded[0], study.peak("DRAM")
    is_slight = peak and worst["bytes_per_bank"] and worst["bytes_per_bank"] < WORTHWHILE_SHARE * peak.peak_bytes
    others = f" So are tensors of {units.count(len(padded) - 1, 'other shape')}." if len(padded) > 1 else ""
    yield Finding(
        level="note" if is_slight else "saving",
        kind="padding_dram",
        title="A large DRAM tensor is mostly padding",
        evidence=(
            f"Of the {units.size(worst['size_bytes'])} of {worst['what']}, {units.size(worst['padding_bytes'])} "
            f"is padding: {worst['detail']}.{others}"
        ),
        basis="A tiled tensor's last two dimensions are stored as multiples of 32.",
        next_step=(
            "Make it in a shape whose last two dimensions are both long, by folding the batch into the short one, "
            "or keep it in ROW_MAJOR layout. Ops that read it then move less data too."
        ),
        places=padded,
        page="tensors",
        page_query={"tensor": worst["tensor_id"]},
    )
