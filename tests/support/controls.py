"""Works every control of a page once, including those that only another control brings up."""

from tests.support.apps import rerun
from ttviz_core.ui import navigation, view

_MOST_OPTIONS = 8
_NONSENSE = "no such ' \" % \\ ("


def work_all(app, seen=None):
    """Returns the controls and values that were tried. Fails on the first exception or error that one causes."""
    seen = set() if seen is None else seen
    fresh = [(name, value) for name, value in _moves(app) if (name, str(value)) not in seen]
    seen.update((name, str(value)) for name, value in fresh)
    errors, address = len(app.error), dict(app.query_params)
    for name, value in fresh:
        app.query_params = address | view.encoded({name: value})
        try:
            rerun(app)
        except AssertionError as error:
            raise AssertionError(f"{app.query_params}: {[e.stack_trace[-3:] for e in app.exception]}") from error
        assert len(app.error) <= errors or value == _NONSENSE, f"{app.query_params}: {app.error[-1].value}"
        work_all(app, seen)
    return seen


def _moves(app):
    for node in app.main:
        key = _key(node)
        if key and key in app.session_state and (name := key.partition("-")[0]) not in navigation.RUN_KEYS:
            now = app.session_state[key]
            yield from ((name, value) for value in _values(node, now) if value != now)


def _key(node):
    if node.type == "tab_container":
        return node.proto.tab_container.id.split("-", 2)[-1]
    return getattr(node, "key", None)


def _values(node, now):
    if node.type == "tab_container":
        return [tab.label for tab in node.children.values()]
    if node.type in ("toggle", "checkbox"):
        return [not now]
    if node.type == "text_input":
        return ["2-5", _NONSENSE]
    if node.type in ("selectbox", "radio", "button_group", "multiselect"):
        # AppTest gives only the labels. Those that read as numbers are numbers on every page.
        options = [int(label) if label.isdecimal() else label for label in node.options[:_MOST_OPTIONS]]
        return [[option] for option in options[:3]] if isinstance(now, list) else options
    if node.type == "slider":
        ends = [type(now[0] if isinstance(now, tuple) else now)(end) for end in (node.min, node.max)]
        return [(end, end) for end in ends] if isinstance(now, tuple) else ends
    if node.type == "number_input":
        return [0, 3, 10**9]
    return []
