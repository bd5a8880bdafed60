"""A visitor without a browser, who speaks Streamlit's protocol over its WebSocket."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlencode

from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import ClientConnection, connect

from benchmarks.servers import TIMEOUT_SECONDS, Server


@dataclass
class PageView:
    """`answer` is the page's headlines."""

    seconds: float = 0
    answer: str = ""
    errors: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Visitor:
    socket: ClientConnection

    def open(self, page: str, **parameters: str) -> PageView:
        """Waits until the server has sent all of the page."""
        request, view, started = BackMsg(), PageView(), time.perf_counter()
        request.rerun_script.page_name = "" if page == "overview" else page
        request.rerun_script.query_string = urlencode(parameters)
        self.socket.send(request.SerializeToString())
        while True:
            message = ForwardMsg.FromString(self.socket.recv(TIMEOUT_SECONDS, decode=False))
            _note(message, view)
            if message.HasField("script_finished") and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                view.seconds = time.perf_counter() - started
                return view


def _note(message: ForwardMsg, view: PageView) -> None:
    element = message.delta.new_element
    if message.HasField("page_not_found"):
        view.errors.append("There is no such page.")
    elif element.HasField("exception"):
        view.errors.append(f"{element.exception.type}: {element.exception.message}")
    elif _is_complaint(element.alert):
        view.errors.append(element.alert.body)
    elif element.markdown.body.startswith("#### "):
        view.answer += element.markdown.body


def _is_complaint(alert: Alert) -> bool:
    """A failure that the report records is an answer, and opens in bold."""
    is_error = alert.format == Alert.ERROR and not alert.body.startswith("**")
    return is_error or alert.body.startswith("The link names")


@contextmanager
def visiting(server: Server) -> Iterator[Visitor]:
    address = f"{server.url.replace('http', 'ws')}/_stcore/stream"
    with connect(address, proxy=None, max_size=None, ping_interval=None, open_timeout=TIMEOUT_SECONDS) as socket:
        yield Visitor(socket)


def forget_answers(server: Server) -> None:
    """Streamlit's "Clear cache". The server closes its runs and drops what it remembers; converted tables stay."""
    with visiting(server) as visitor:
        visitor.socket.send(BackMsg(clear_cache=True).SerializeToString())
        visitor.socket.send(BackMsg(app_heartbeat=True).SerializeToString())
        visitor.socket.recv(TIMEOUT_SECONDS)
