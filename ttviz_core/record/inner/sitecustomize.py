"""The first thing that each Python of a recorded command runs, since `ttviz record` puts this folder on PYTHONPATH.

The files here run in the user's Python, which may be 3.10. They import only the standard library and ttnn.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import ttviz_recorder


class _Watcher:
    """Acts when the program imports ttnn or pytest, and loads neither by itself."""

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None) -> Any:
        if name == "pytest":
            plugins = [*os.environ.get("PYTEST_PLUGINS", "").split(","), "ttviz_pytest"]
            os.environ["PYTEST_PLUGINS"] = ",".join(dict.fromkeys(filter(None, plugins)))
        if name != "ttnn":
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec: Any = next(filter(None, specs), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_attach(module: ModuleType) -> None:
                ttviz_recorder.configure()
                execute(module)
                ttviz_recorder.attach(module)

            spec.loader.exec_module = execute_and_attach
        return spec


def _run_the_users_own() -> None:
    """Python runs only the first sitecustomize that it finds."""
    here = Path(__file__).resolve().parent
    elsewhere = [folder for folder in sys.path if Path(folder).resolve() != here]
    spec = importlib.machinery.PathFinder.find_spec(__name__, elsewhere)
    if spec and spec.loader:
        sys.modules[__name__] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


if ttviz_recorder.FOLDER:
    ttviz_recorder.tell("python")
    sys.meta_path.insert(0, _Watcher())
_run_the_users_own()
