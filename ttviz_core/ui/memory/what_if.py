"""Trying changes to buffers, and seeing what the allocator would do with them."""

import streamlit as st

from ttviz_core import Run
from ttviz_core.basics import hardware, units
from ttviz_core.basics.errors import ReportError
from ttviz_core.charts import what_if as charts
from ttviz_core.memory.answers import changes as kinds
from ttviz_core.memory.answers.changes import Change, Free, FreeLate, MoveToDram, Retype
from ttviz_core.memory.answers.usage import OperationRange
from ttviz_core.memory.answers.what_if import Buffer, Replayed, WhatIf
from ttviz_core.ui import controls, plots, view, widgets
from ttviz_core.ui.memory import fix_view
from ttviz_core.ui.text import literal

_CHANGES = "try"
_MOST_OFFERED = 500
_FREE, _TO_DRAM, _RETYPE = "Free it earlier", "Move it to DRAM", "Change its type"
_FORMATS = [name for name in hardware.TILE_BYTES if "FLOAT" in name]
_ABOUT = (
    "Replays the run's requests through a model of TT-NN's allocator, with your changes. "
    "Nothing is run, and no file is changed."
)


def show(run: Run, part: OperationRange, memory: str) -> None:
    changes = list(dict.fromkeys(filter(None, map(kinds.parse, view.get_all(_CHANGES)))))
    st.subheader("What if", anchor=False, help=_ABOUT)
    edits: list[Change] = []
    if (fix := fix_view.of(run, part.rank)) and fix.memory == memory:
        is_tried = fix_view.show(fix)
        edits = fix.changes if is_tried else []
    if not changes and not edits and not controls.toggle("Try freeing, moving or shrinking tensors", key="what_if"):
        return
    recorded = run.what_if(rank=part.rank)
    if memory in recorded.addresses and recorded.before:
        _picker(recorded, recorded.before, changes, memory)
    _chosen(changes, recorded)
    try:
        answer = run.what_if([*edits, *changes], part.rank)
    except ReportError as error:
        st.warning(literal(error), icon=":material/warning:")
        return
    if answer.before is None or answer.after is None or memory not in answer.addresses:
        widgets.warnings(str(doubt) for doubt in answer.doubts if doubt.kind == "not_reproduced")
    elif answer.changes:
        _verdict(answer, answer.before, answer.after, memory)
        _maps(answer, answer.before, answer.after, memory, part if view.get("range") else None)


def _set(changes: list[Change]) -> None:
    view.update(**{_CHANGES: changes, "what_if": True, "try_buffer": None, "try_after": None})


def _picker(recorded: WhatIf, before: Replayed, changes: list[Change], memory: str) -> None:
    moment = before.stop.operation_id if before.stop else before.l1_peak_operation_id or 0
    buffers = [one for one in recorded.buffers.values() if one.memory == memory and one.tensor_id is not None]
    buffers.sort(key=lambda one: (not one.is_held_at(moment), -one.bytes_per_bank, one.buffer_id))
    labels = {one.buffer_id: f"{one.name}, {units.size(one.bytes_per_bank)}" for one in buffers[:_MOST_OFFERED]}
    linked = recorded.buffers.get(view.number("try_buffer") or 0)
    if linked and linked.memory == memory:
        labels.setdefault(linked.buffer_id, linked.name)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        about = (
            f"Those held at the {'failure' if before.stop else 'L1 peak'} come first, the largest on top. "
            "For one that is not listed, open it in the table below."
        )
        chosen = controls.optional("Tensor", labels, key="try_buffer", format_func=labels.get, help=about, width=400)
        if chosen is not None:
            last_id = max(one.last_operation_id for one in before.placements)
            change = _change(recorded.buffers[chosen], last_id)
            st.button("Try it", type="primary", on_click=_set, args=([*changes, change],))
        elif memory == "L1" and FreeLate() not in changes and any(one.is_late for one in buffers):
            st.button("Free every tensor after its last read", on_click=_set, args=([*changes, FreeLate()],))


def _change(buffer: Buffer, last_id: int) -> Change:
    actions = [_FREE, _TO_DRAM, _RETYPE] if buffer.memory == "L1" else [_FREE, _RETYPE]
    action = controls.select("Change", actions, key="try_change", width=180)
    if action == _TO_DRAM:
        return MoveToDram(buffer.buffer_id)
    if action == _RETYPE:
        formats = sorted(set(_FORMATS) - {buffer.dtype}, key=lambda name: (name != "BFLOAT8_B", name))
        return Retype(buffer.buffer_id, controls.select("Type", formats, key="try_type", width=150))
    first = buffer.last_read_operation_id or buffer.first_operation_id
    last = max(first, buffer.last_operation_id or last_id)
    about = "The earliest is its last read."
    after = controls.number("After operation", first, last, key="try_after", default=first, help=about, width=150)
    return Free(buffer.buffer_id, after)


def _chosen(changes: list[Change], recorded: WhatIf) -> None:
    with st.container(horizontal=True):
        for change in changes:
            st.button(
                literal(recorded.describe(change)),
                icon=":material/close:",
                icon_position="right",
                key=f"drop_{change}",
                on_click=_set,
                args=([other for other in changes if other != change],),
            )


def _verdict(answer: WhatIf, before: Replayed, after: Replayed, memory: str) -> None:
    box = st.error if after.stop else st.success if answer.runs_to_end else st.info
    box(literal(answer.sentence()))
    about = f"The most that one {units.bank(memory)} needs. Past a failure it is counted on, as far as that is known."
    figures = [
        (
            f"{memory} {'needed without changes' if before.stop else 'peak as recorded'}",
            before.peak_text(memory),
            about,
        ),
        ("With the changes", after.peak_text(memory), about),
    ]
    if memory == "L1":
        tensors = f"{units.size(before.l1_tensor_peak_bytes)} → {units.size(after.l1_tensor_peak_bytes)}"
        figures.append(("Tensors alone", tensors, "The most held between operations, without circular buffers."))
    widgets.figures(*figures)
    widgets.warnings(answer.doubts)


def _maps(answer: WhatIf, before: Replayed, after: Replayed, memory: str, part: OperationRange | None) -> None:
    sides = {"As recorded": before, "With the changes": after}
    boxes = {
        title: [
            one
            for one in side.placements
            if one.memory == memory
            and (part is None or (one.last_operation_id >= part.first and one.first_operation_id <= part.last))
        ]
        for title, side in sides.items()
    }
    every = [one for some in boxes.values() for one in some]
    if not every:
        return
    operations = (min(one.first_operation_id for one in every), max(one.last_operation_id for one in every) + 1)
    addresses = (min(one.address for one in every), max(one.address + one.bytes_per_bank for one in every))
    for column, (title, side) in zip(st.columns(2), sides.items(), strict=True):
        with column:
            st.markdown(f"**{title}**")
            figure = charts.address_map(
                boxes[title],
                answer.buffers,
                changed=answer.changed_ids,
                stop=side.stop,
                addresses=addresses,
                operations=(part.first, part.last) if part else operations,
            )
            plots.chart(figure, f"Address map {title.lower()}")
    if any(map(charts.is_thinned, boxes.values())):
        st.caption("Of buffers that would share pixels, the largest is drawn. Narrow the range at the top to see each.")
