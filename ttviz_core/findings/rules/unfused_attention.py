"""Attention written out as a matmul, a softmax and another matmul."""

from collections.abc import Iterator

from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study

# A compiler puts dozens of small ops between the two matmuls.
_LONGEST_STRETCH = 40
# A stretch runs from one matmul up to the next. Those of attention are batched over the heads; a router's are not.
_MARKED = f"""
    WITH cut AS (SELECT *, count(*) FILTER (model = 'matmul') OVER (ORDER BY position) AS stretch FROM this),
    stretches AS (
        SELECT stretch, bool_or(model = 'matmul' AND contains(label, 'b={{')) AS is_batched,
            is_batched AND lead(is_batched) OVER (ORDER BY stretch) AND count(*) <= {_LONGEST_STRETCH}
                AND bool_or(contains(op_code, 'Softmax')) AND NOT bool_or(contains(op_code, 'TopK')) AS scores
        FROM cut GROUP BY stretch
    )
    SELECT *, scores OR model = 'matmul' AND follows_scores AS is_attention
    FROM cut JOIN (SELECT *, lag(scores) OVER (ORDER BY stretch) AS follows_scores FROM stretches) USING (stretch)"""
_SAVING = "device_time_us / if(model = 'matmul' OR contains(op_code, 'Softmax'), 2, 1)"


def find(study: Study) -> Iterator[Finding]:
    if not study.runs("Softmax"):
        return
    ops = study.window.ops().then(_MARKED)
    if claim := study.claim("is_attention AND category != 'CCL'", _SAVING, ops=ops):
        yield Finding(
            level="saving",
            kind="unfused_attention",
            title="Attention runs as separate ops",
            evidence=f"{study.cost(claim)}, in runs from a batched matmul through a softmax to another batched matmul.",
            basis="Half the time of the matmuls and the softmax, and all of the ops between them.",
            next_step=(
                "Replace each run with ttnn.transformer.scaled_dot_product_attention(q, k, v, attn_mask=mask, "
                "is_causal=False), or scaled_dot_product_attention_decode for one token at a time. "
                "This is a guess from the order of the ops."
            ),
            claim=claim,
            stands_alone=True,
            page="performance",
            page_query={"order": "Execution order", "row": claim.top["id"]},
        )
