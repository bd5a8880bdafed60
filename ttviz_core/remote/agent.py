"""The keys that an SSH agent holds."""

import os
import socket
from contextlib import ExitStack, closing

import paramiko

from ttviz_core.basics.errors import first_line

# Some agents wait for the user to confirm. By default, sshd allows as long for the whole sign-in.
CONFIRM_SECONDS = 120.0


class HeldKey(paramiko.AgentKey):
    """A key or a certificate. `failure` says why the agent did not sign with it."""

    failure: str | None = None

    def asbytes(self) -> bytes:
        # For a certificate, paramiko gives the bare key.
        return bytes(self.blob)

    def sign_ssh_data(self, data: bytes, algorithm: str | None = None) -> bytes:
        self.failure = None
        try:
            return bytes(super().sign_ssh_data(data, algorithm))
        except TimeoutError:
            self.agent.close()  # Its late answer would be taken for that to the next request.
            self.failure = f"it gave no answer in {CONFIRM_SECONDS:g} s"
        except (OSError, paramiko.SSHException):
            self.failure = "it declined"
        # Raising would end the connection. This way the host says no, and the next key has its turn.
        return b""


class _AgentAt(paramiko.agent.AgentSSH):
    """paramiko's own agent class knows only SSH_AUTH_SOCK, and not the config's IdentityAgent."""

    def __init__(self, connection: socket.socket) -> None:
        super().__init__()
        self.close = connection.close
        self._connect(connection)


def held_keys(path: str | None, stack: ExitStack) -> tuple[list[HeldKey], str | None]:
    """The keys, or a sentence on why the agent could not be asked."""
    try:
        if os.name == "nt":
            agent = stack.enter_context(closing(paramiko.Agent()))
        elif path:
            connection = stack.enter_context(socket.socket(socket.AF_UNIX))
            connection.settimeout(CONFIRM_SECONDS)
            connection.connect(path)
            agent = _AgentAt(connection)
        else:
            return [], None
    except (OSError, ValueError, paramiko.SSHException) as error:
        return [], f"The agent at {path} cannot be reached: {first_line(error)}. Start ttviz where `ssh-add -l` works."
    return [HeldKey(agent, key.blob) for key in agent.get_keys()], None
