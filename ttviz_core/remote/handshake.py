"""Agreeing on encryption with a host, where paramiko is stricter than OpenSSH or does not say why it failed."""

from typing import Any

import paramiko
from paramiko.kex_curve25519 import KexCurve25519

_CURVE25519 = "curve25519-sha256"


class _PatientPacketizer(paramiko.Packetizer):
    """A proxy may print a line long before the host's greeting. paramiko allows only 2 s for each after the first."""

    _longest = 0.0

    def readline(self, timeout: float) -> str:
        self._longest = max(self._longest, timeout)
        return str(super().readline(self._longest))


class Transport(paramiko.Transport):
    def __init__(self, line: Any, seconds: float) -> None:
        super().__init__(line, packetizer_class=_PatientPacketizer)
        self.banner_timeout = seconds
        self.handshake_timeout: float = max(self.handshake_timeout, seconds)
        self._offered: dict[str, list[str]] = {}
        # paramiko knows this method only by its older name, which ends in @libssh.org.
        self._kex_info: dict[str, type] = self._kex_info | {_CURVE25519: KexCurve25519}
        self.get_security_options().kex += (_CURVE25519,)

    def _really_parse_kex_init(self, *args: Any, **kwargs: Any) -> dict[str, list[str]]:
        self._offered = super()._really_parse_kex_init(*args, **kwargs)
        return self._offered

    def _parse_ext_info(self, message: paramiko.Message) -> None:
        super()._parse_ext_info(message)
        # Told that a host takes no RSA, paramiko hangs up at an RSA key. Untold, it is refused and goes on to the next.
        if b"rsa-sha2" not in self.server_extensions.get("server-sig-algs", b""):
            self.server_extensions.pop("server-sig-algs", None)

    def disagreement(self) -> str | None:
        """What the host insists on and what to ask for, in words that follow its name."""
        for noun, field, ours, setting, remedy in (
            ("key exchange", "kex_algo_list", self.preferred_kex, "KexAlgorithms", _CURVE25519),
            ("host key", "server_key_algo_list", self.preferred_keys, "HostKeyAlgorithms", "ssh-ed25519"),
            ("cipher", "server_encrypt_algo_list", self.preferred_ciphers, "Ciphers", "aes256-gcm@openssh.com"),
            ("integrity check", "server_mac_algo_list", self.preferred_macs, "MACs", "hmac-sha2-256-etm@openssh.com"),
        ):
            theirs = self._offered.get(field)
            if theirs and set(theirs).isdisjoint(ours):
                return (
                    f"allows only the {noun} {' or '.join(theirs)}, which ttviz does not support. "
                    f"Ask its administrator to add {remedy} to {setting} in sshd_config."
                )
        return None
