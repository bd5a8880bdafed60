"""What differs between the two ops of a pair: in a line for a table, and in full for one pair."""

from collections.abc import Iterator

from ttviz_core.compare.answers.traces import OpFact
from ttviz_core.engine.database import Database

CASES = r"""
    SELECT case_id,
        [_dimensions_text(t.padded) FOR t IN inputs] AS input_shapes,
        [_dimensions_text(t.logical) FOR t IN tensors] AS shapes,
        [_short_type(t.dtype) FOR t IN tensors] AS dtypes,
        [_memory_text(t.memory) FOR t IN tensors] AS memories,
        [t.layout FOR t IN tensors] AS layouts,
        [lower(replace(t.slot, '_', ' ')) FOR t IN tensors] AS slots,
        _function_words(attributes) AS function, _shard_words(attributes) AS shards,
        nullif(regexp_extract(config, '^(\w+)\(', 1), '') AS config_kind,
        regexp_extract_all(config, '(\w+)=(\([^()]*\)|[^;()]+)', ['name', 'value']) AS config_values
    FROM (
        SELECT *, [t FOR t IN tensors IF starts_with(t.slot, 'INPUT')] AS inputs, coalesce(
            _attribute(attributes, 'program_config'), _attribute(attributes, 'config'),
            _attribute(attributes, 'block_config'), '') AS config
        FROM _perf_cases
    )"""
# Traces of different ages record different things, so only what both sides state can differ.
MACROS = """
    CREATE MACRO says_less(one, other) AS
        one::VARCHAR IN ('DRAM', 'L1') AND starts_with(other::VARCHAR, one::VARCHAR);
    CREATE MACRO changed(what, old, new) AS CASE WHEN old != new AND NOT says_less(old, new) AND NOT says_less(new, old)
        THEN trim(what || ' ' || old || ' → ' || new) END;
    CREATE MACRO joined(parts, separator) AS nullif(array_to_string(parts, separator), '');
    CREATE MACRO changed_slots(what, old_names, old, new_names, new) AS [
        changed(trim(name || ' ' || what), old[list_position(old_names, name)], new[list_position(new_names, name)])
        FOR name, position IN old_names IF list_position(old_names, name) = position
    ];
    CREATE MACRO by_slot(what, old_names, old, new_names, new) AS
        joined(changed_slots(what, old_names, old, new_names, new), '; ');
    CREATE MACRO is_move(text) AS regexp_matches(text, 'DRAM.* → L1|L1.* → DRAM')"""
# Of the cases `x` and `y`.
OF_CASES = """
    changed_slots('memory', x.slots, x.memories, y.slots, y.memories) AS memory_changes,
    joined([change FOR change IN memory_changes IF is_move(change)], '; ') AS moves,
    CASE WHEN is_reshaped THEN changed('inputs', joined(x.input_shapes, ', '), joined(y.input_shapes, ', ')) END
        AS reshaping,
    joined([
        by_slot('type', x.slots, x.dtypes, y.slots, y.dtypes),
        joined([change FOR change IN memory_changes IF NOT is_move(change)], '; '),
        by_slot('layout', x.slots, x.layouts, y.slots, y.layouts),
        changed('program config', x.config_kind, y.config_kind),
        by_slot('', [v.name FOR v IN x.config_values], [v.value FOR v IN x.config_values],
            [v.name FOR v IN y.config_values], [v.value FOR v IN y.config_values])
    ], '; ') AS tuning"""
# A core count that moves by less than this factor seldom explains a change in time.
_NOTABLE_CORE_RATIO = 1.25
_CORES_MATTER = f"greatest(a.cores, b.cores) >= {_NOTABLE_CORE_RATIO} * least(a.cores, b.cores)"
# Of the ops `b` and `a`, with what usually changes the time most at the front. A new name for an op changes nothing.
OF_OPS = f"""
    nullif(CASE WHEN a.id + b.id IS NULL THEN coalesce(a.setup, b.setup) ELSE concat_ws('; ',
        CASE WHEN (a.device_time_us IS NULL) != (b.device_time_us IS NULL) THEN 'timed in one run only' END,
        moves, reshaping,
        CASE WHEN {_CORES_MATTER} THEN changed('cores', b.cores, a.cores) END,
        changed('fidelity', b.fidelity, a.fidelity), tuning,
        CASE WHEN NOT {_CORES_MATTER} THEN changed('cores', b.cores, a.cores) END,
        changed('op code', b.op_code, a.op_code),
        CASE WHEN has_moved THEN 'runs at another point' END
    ) END, '')"""

_ONE_OP = f"FROM _tracked_ops JOIN ({CASES}) c USING (case_id) SELECT op_code, cores, fidelity, c.* WHERE id = $id"
_OF_TENSORS = {"memory": "memories", "shape": "shapes", "type": "dtypes", "layout": "layouts"}


def facts(before: Database, before_id: int | None, after: Database, after_id: int | None) -> list[OpFact]:
    """All that either trace states of its op."""
    old, new = (
        {name: str(value) for name, value in _stated(database, number) if value}
        for database, number in ((before, before_id), (after, after_id))
    )
    return [OpFact(name, old.get(name), new.get(name)) for name in old | new]


def _stated(database: Database, number: int | None) -> Iterator[tuple[str, object]]:
    op = None if number is None else database.query(_ONE_OP, id=number).first()
    if op is None:
        return
    yield from (("Function", op["function"]), ("Cores", op["cores"]), ("Fidelity", op["fidelity"]))
    for place, slot in enumerate(op["slots"] or []):
        for name, column in _OF_TENSORS.items():
            yield f"{slot.capitalize()} {name}", op[column][place]
    yield from (("Sharding", op["shards"]), ("Program config", op["config_kind"]))
    yield from ((setting["name"], setting["value"]) for setting in op["config_values"])
    yield "Op code", op["op_code"]
