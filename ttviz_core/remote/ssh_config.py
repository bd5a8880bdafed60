"""What the user's SSH config says about a host. OpenSSH itself is asked, since only it knows all its own rules."""

import getpass
import glob
import hashlib
import os
import re
import shlex
import shutil
import socket
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import paramiko

from ttviz_core.basics.errors import first_line
from ttviz_core.remote.connections import Connection
from ttviz_core.remote.errors import RemoteError

_MAX_DEPTH = 8
_SECONDS = 15
_SETTING = re.compile(r"\s*(\w+)[\s=]+(.*)")
_JUMP = re.compile(r"(?:ssh://)?(?:(.+)@)?(?:\[([^\]]+)\]|([^:@\[\]]+))(?::([0-9]{1,5}))?")
_DEFAULT_KEY = re.compile(r"id_(rsa|dsa|xmss|(ecdsa|ed25519)(_sk)?)")
_DEFAULTS = {
    "identityfile": ["~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519"],
    "userknownhostsfile": ["~/.ssh/known_hosts"],
    "globalknownhostsfile": ["/etc/ssh/ssh_known_hosts"],
}


@dataclass(frozen=True, kw_only=True)
class Hop:
    """One machine on the way to a host, or the host itself."""

    host: str
    port: int
    user: str
    key_alias: str | None
    chosen_key: Path | None = None
    key_files: tuple[Path, ...]
    certificates: tuple[Path, ...]
    only_these_keys: bool
    agent_socket: str | None
    known_hosts: tuple[Path, ...]
    revoked_keys: Path | None
    has_known_hosts_command: bool
    proxy_command: str | None
    proxy_jump: str | None
    control_path: Path | None
    connect_seconds: int | None

    @property
    def address(self) -> str:
        return self.host if self.port == 22 else f"{self.host} port {self.port}"


def route(connection: Connection) -> list[Hop]:
    """Jump hosts first, the host itself last."""
    config = _local(connection.ssh_config) if connection.ssh_config else None
    key = _local(connection.key_file) if connection.key_file else None
    for path, what in ((config, "SSH config"), (key, "key file")):
        if path and not os.access(path, os.R_OK):
            raise RemoteError(f"The {what} {path} does not exist, or cannot be read. Check its path on this machine.")
    *jumps, last = _route(connection.host, connection.user, connection.port, config, 0)
    return [*jumps, replace(last, chosen_key=key)]


def parse_jump(text: str) -> tuple[str, str | None, int | None]:
    """The host, user and port of one entry of ProxyJump."""
    if not (match := _JUMP.fullmatch(text.strip())):
        raise RemoteError(f"The SSH config's ProxyJump {text!r} is not valid. Write it as [USER@]HOST[:PORT].")
    return match[2] or match[3], match[1], int(match[4]) if match[4] else None


def _route(alias: str, user: str | None, port: int | None, config: Path | None, depth: int) -> list[Hop]:
    if depth > _MAX_DEPTH:
        raise RemoteError(f"The SSH config's ProxyJump for {alias} leads in a circle. Give the jump host none.")
    hop = _hop(alias, _options(alias, user, port, config))
    if not hop.proxy_jump:
        return [hop]
    # As in OpenSSH, only the first jump host is reached by its own proxy settings.
    first, *others = map(parse_jump, hop.proxy_jump.split(","))
    later = [_hop(jump[0], _options(*jump, config)) for jump in others]
    return [*_route(*first, config, depth + 1), *later, hop]


def _options(alias: str, user: str | None, port: int | None, config: Path | None) -> dict[str, list[str]]:
    given = {name: str(value) for name, value in (("User", user), ("Port", port)) if value}
    if not (program := shutil.which("ssh")):
        return _options_without_openssh(alias, given, config)
    flags = [*(["-F", str(config)] if config else []), *(f"-o{name}={value}" for name, value in given.items())]
    try:
        done = subprocess.run(
            [program, "-G", "-T", *flags, "--", alias], stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _unusable(alias, first_line(error)) from error
    if done.returncode:
        raise _unusable(alias, done.stderr.decode(errors="replace").strip().partition("\n")[0].strip())
    options: dict[str, list[str]] = {}
    for line in os.fsdecode(done.stdout).splitlines():
        name, _, value = line.partition(" ")
        options.setdefault(name, []).append(value)
    return options


def _options_without_openssh(alias: str, given: dict[str, str], config: Path | None) -> dict[str, list[str]]:
    lines = [f"{name} {value}" for name, value in (*given.items(), *_settings(config or _local("~/.ssh/config")))]
    try:
        found = paramiko.SSHConfig.from_text("\n".join(lines)).lookup(alias)
    except (paramiko.SSHException, KeyError, ImportError) as error:
        raise _unusable(alias, first_line(error)) from error
    return _DEFAULTS | {name: value if isinstance(value, list) else [value] for name, value in found.items() if value}


def _unusable(alias: str, reason: str) -> RemoteError:
    return RemoteError(f"The SSH config cannot be used: {reason}. Mend it until `ssh {alias}` works.")


def _one(options: dict[str, list[str]], name: str) -> str | None:
    value = options.get(name, ["none"])[0]
    return None if value.lower() == "none" else value


def _hop(alias: str, options: dict[str, list[str]]) -> Hop:
    host, user = _one(options, "hostname") or alias, _one(options, "user") or getpass.getuser()
    port, seconds = _one(options, "port") or "22", _one(options, "connecttimeout") or ""
    if not port.isdecimal() or not 0 < int(port) < 65536:
        raise _unusable(alias, f"{port!r} is not a port")
    key_alias, here = _one(options, "hostkeyalias"), socket.gethostname()
    # `ssh -G` fills these in only in some settings.
    tokens = {"%": "%", "h": host, "n": alias, "k": key_alias or alias, "p": port, "r": user}
    tokens |= {"d": str(Path.home()), "u": getpass.getuser(), "l": here, "L": here.partition(".")[0]}
    tokens["i"] = "" if os.name == "nt" else str(os.getuid())
    tokens["C"] = hashlib.sha1(os.fsencode(f"{here}{host}{port}{user}"), usedforsecurity=False).hexdigest()

    def expand(text: str) -> str:
        return re.sub("%(.)", lambda match: tokens.get(match[1], match[0]), text)

    def paths(values: list[str]) -> tuple[Path, ...]:
        return tuple(_local(os.path.expandvars(expand(value))) for value in values if value.lower() != "none")

    # Several files share a line, unquoted, so a space ends a path only if another one starts there.
    lists = [*options.get("userknownhostsfile", []), *options.get("globalknownhostsfile", [])]
    command, jumps = _one(options, "proxycommand"), _one(options, "proxyjump")
    agent = options.get("identityagent", ["SSH_AUTH_SOCK"])[0]
    return Hop(
        host=host,
        port=int(port),
        user=user,
        key_alias=key_alias,
        key_files=tuple(path for path in paths(options.get("identityfile", [])) if not _is_absent_default(path)),
        certificates=paths(options.get("certificatefile", [])),
        only_these_keys=_one(options, "identitiesonly") == "yes",
        agent_socket=os.environ.get(agent) if agent == "SSH_AUTH_SOCK" else next(map(str, paths([agent])), None),
        known_hosts=paths([name for line in lists for name in re.split(r" (?=[/~%]|[A-Z]:)", line)]),
        revoked_keys=next(iter(paths(options.get("revokedhostkeys", []))), None),
        has_known_hosts_command=bool(_one(options, "knownhostscommand")),
        proxy_command=command and expand(command),
        proxy_jump=jumps and expand(jumps),
        control_path=next(iter(paths(options.get("controlpath", []))), None),
        connect_seconds=int(seconds) if seconds.isdecimal() else None,
    )


def _is_absent_default(key: Path) -> bool:
    """OpenSSH lists all the usual names, and nobody has them all. Any other key that is missing is worth a word."""
    is_usual = key.parent.name == ".ssh" and bool(_DEFAULT_KEY.fullmatch(key.name))
    return is_usual and not any(os.access(f"{key}{ending}", os.F_OK) for ending in ("", ".pub", "-cert.pub"))


def _local(path: str) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111  (pathlib raises for an unknown ~user)


def aliases(config: Path | None = None) -> list[str]:
    """The hosts that the config names, without its patterns."""
    names = (_words(value) for name, value in _settings(config or _local("~/.ssh/config")) if name == "host")
    return sorted({alias for words in names for alias in words if alias and not set(alias) & set("*?!")})


def _settings(path: Path, within: tuple[Path, ...] = ()) -> Iterator[tuple[str, str]]:
    """Every setting, with included files in their place."""
    try:
        lines = [] if path in within or len(within) > _MAX_DEPTH else path.read_text("utf-8", "replace").splitlines()
    except OSError:
        return
    block = ("host", "*")
    for match in filter(None, map(_SETTING.match, lines)):
        setting = (match[1].lower(), match[2].strip())
        block = setting if setting[0] in ("host", "match") else block
        if setting[0] != "include":
            yield setting
            continue
        for pattern in _words(setting[1]):
            for name in sorted(glob.glob(str(_local("~/.ssh") / _local(pattern)))):  # noqa: PTH207  (absolute pattern)
                yield from _settings(Path(name), (*within, path))
                yield block


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text.replace("\0", ""), comments=True)
    except ValueError:
        return []
