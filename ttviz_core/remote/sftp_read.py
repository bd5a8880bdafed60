"""Reads a file over SFTP with many requests in flight.

paramiko's own `prefetch` asks from a second thread, and gives up for good once the replies catch up with it. The rest
of the file then comes twice, one round trip per piece.
"""

from collections import deque
from collections.abc import Iterator

import paramiko
from paramiko.sftp import CMD_DATA, CMD_READ, int64

# The most that every server must allow.
_PIECE_BYTES = 1 << 15
_PIECES_IN_FLIGHT = 128


class _Replies(dict[int, bytes]):
    """By request number. A refusal, or the end of the file, is empty."""

    def _async_response(self, kind: int, message: paramiko.Message, number: int) -> None:
        self[number] = message.get_string() if kind == CMD_DATA else b""


def pieces(file: paramiko.SFTPFile, size: int) -> Iterator[bytes]:
    """The first `size` bytes. Raises `OSError` if they cannot all be read."""
    replies = _Replies()

    def ask(start: int, end: int) -> tuple[int, int, int]:
        return file.sftp._async_request(replies, CMD_READ, file.handle, int64(start), end - start), start, end

    asked: deque[tuple[int, int, int]] = deque()
    asked_to = 0
    while asked or asked_to < size:
        while asked_to < size and len(asked) < _PIECES_IN_FLIGHT:
            asked.append(ask(asked_to, min(size, asked_to + _PIECE_BYTES)))
            asked_to += _PIECE_BYTES
        number, start, end = asked.popleft()
        while number not in replies:
            file.sftp._read_response()
        data = replies.pop(number)[: end - start]
        if not data:
            raise OSError(f"no data at byte {start:,} of {size:,}")
        if start + len(data) < end:
            asked.appendleft(ask(start + len(data), end))
        yield data
