"""Failures of remote work, and the two that are really questions for the user."""

from ttviz_core.basics.errors import TtvizError


class RemoteError(TtvizError):
    """A host cannot be reached, trusted, signed in to or read."""

    def add(self, *sentences: str) -> None:
        """Lengthens the message. A question stays the same question."""
        self.args = (" ".join([str(self), *sentences]),)


class ConnectionLost(RemoteError):
    def __init__(self, host: str, how: str = "was lost") -> None:
        super().__init__(f"The connection to {host} {how}. Try again; files that arrived whole are kept.")


class UnknownHost(RemoteError):
    """Answered by `known_hosts.trust`, and connecting again. `note` says why `ssh` may know the host all the same."""

    def __init__(self, host: str, key: bytes, key_type: str, fingerprint: str, note: str | None = None) -> None:
        super().__init__(f"{host} is not a known host. Its {key_type} key has the fingerprint {fingerprint}.")
        self.host, self.key, self.key_type, self.fingerprint = host, key, key_type, fingerprint
        self.note = note
        if note:
            self.add(note)


class NeedsSecret(RemoteError):
    """Answered by connecting again, with the secret under `prompt`. An empty one declines."""

    def __init__(self, message: str, prompt: str) -> None:
        super().__init__(message)
        self.prompt = prompt
