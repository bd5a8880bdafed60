"""Finds the app's files, in a checkout or an installed wheel, and starts Streamlit on them."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
APP_FOLDER = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent


def launch(*, port: int | None, address: str | None) -> None:
    from streamlit.web import cli

    flags = [f"--server.{name}={value}" for name, value in (("port", port), ("address", address)) if value is not None]
    cli.main(["run", str(APP_FOLDER / "app.py"), *flags], prog_name="ttviz")
