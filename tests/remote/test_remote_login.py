"""Reaching a host, verifying its key and signing in."""

import getpass
import io
import re
import shutil
import socket
import subprocess
import sys
import threading
from dataclasses import replace

import paramiko
import pytest

from tests.support import sshd
from ttviz_core.remote import checkup, dial
from ttviz_core.remote.errors import NeedsSecret, RemoteError, UnknownHost


def steps(connection, secrets=None):
    return {step.title: (step.outcome, step.message) for step in checkup.run(connection, secrets).steps}


def failure(connection):
    last = checkup.run(connection).steps[-1]
    assert last.outcome == "failed"
    return f"{last.title}: {last.message}"


def new_key(lab, kind="ed25519", passphrase=""):
    key = sshd.make_key(lab.folder / f"my {kind}", kind, passphrase)
    lab.keys.authorize(sshd.public(key))
    return key


def at_terminal(monkeypatch, typed="", secrets=()):
    terminal = io.StringIO(typed)
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", terminal)
    answers = iter(secrets)
    monkeypatch.setattr(getpass, "getpass", lambda prompt: next(answers))


def fingerprint(key):
    return subprocess.check_output(["ssh-keygen", "-lf", f"{key}.pub"], text=True).split()[1]


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa"])
def test_a_key_file_signs_in(lab, kind):
    key = new_key(lab, kind)
    assert steps(lab.connection("own-key", key_file=str(key)))["Sign-in"] == (
        "ok",
        f"As {sshd.USER}, with the key {key}.",
    )


def test_a_passphrase_is_asked_for_and_never_kept(lab, cli, monkeypatch, home, caplog):
    caplog.set_level("DEBUG")
    lab.trace()
    command = [*lab.command("own-key"), "-i", new_key(lab, passphrase="open sesame"), "--save", "mine"]
    unasked = cli(*command)
    assert (unasked.status, unasked.err.count("\n")) == (1, 1)
    assert "needs its passphrase. Run this in a terminal" in unasked.err

    at_terminal(monkeypatch, secrets=["wrong", "open sesame"])
    done = cli(*command)
    assert done.status == 0
    assert "That passphrase does not unlock" in done.err
    assert "sesame" not in done.out + done.err + caplog.text
    assert not any(b"sesame" in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_the_agent_signs_in_for_a_locked_key(lab):
    key, agent = new_key(lab), lab.agent()
    agent.add(key)
    subprocess.run(["ssh-keygen", "-q", "-p", "-a", "1", "-N", "locked now", "-f", key], check=True)
    lab.configure(f"IdentityAgent {agent.socket}")
    assert "through the agent" in steps(lab.connection("own-key", key_file=str(key)))["Sign-in"][1]
    lab.configure(f"IdentityAgent {agent.socket}\nIdentitiesOnly no\nIdentityFile {lab.folder}/absent")
    assert "a key from the agent" in steps(lab.connection("own-key"))["Sign-in"][1]


def test_a_certificate_signs_in(lab):
    authority, key = sshd.make_key(lab.folder / "authority"), sshd.make_key(lab.folder / "signed")
    lab.keys.authorize(f"cert-authority {sshd.public(authority)}")
    subprocess.run(["ssh-keygen", "-q", "-s", authority, "-I", "id", "-n", sshd.USER, f"{key}.pub"], check=True)
    assert "the certificate" in steps(lab.connection("own-key", key_file=str(key)))["Sign-in"][1]


class PasswordServer(paramiko.ServerInterface):
    """sshd can check only the passwords of the machine's real accounts."""

    def get_allowed_auths(self, username):
        return "publickey,password"

    def check_auth_password(self, username, password):
        return paramiko.AUTH_SUCCESSFUL if password == "hunter2" else paramiko.AUTH_FAILED


def listen(lab, alias, serve):
    listener = lab.enter_context(socket.create_server(("127.0.0.1", 0)))
    lab.callback(listener.shutdown, socket.SHUT_RDWR)
    lab.ports[alias] = listener.getsockname()[1]
    lab.configure()

    def accept():
        try:
            while True:
                serve(listener.accept()[0])
        except OSError:
            return

    threading.Thread(target=accept, daemon=True).start()
    return lab.connection(alias)


class PasswordThenKeyServer(paramiko.ServerInterface):
    has_password = False

    def get_allowed_auths(self, username):
        return "publickey" if self.has_password else "password"

    def check_auth_password(self, username, password):
        self.has_password = True
        return paramiko.AUTH_PARTIALLY_SUCCESSFUL

    def check_auth_publickey(self, username, key):
        return paramiko.AUTH_SUCCESSFUL if self.has_password else paramiko.AUTH_FAILED


def password_host(lab, server):
    def serve(client):
        transport = paramiko.Transport(client)
        transport.add_server_key(paramiko.PKey.from_path(lab.keys.folder / "host"))
        transport.start_server(threading.Event(), server())

    return listen(lab, "old", serve)


def test_a_key_may_have_to_follow_the_password(lab):
    connection = password_host(lab, PasswordThenKeyServer)
    secrets = {checkup.run(connection).error.prompt: "hunter2"}
    assert steps(connection, secrets)["Sign-in"][1].endswith(f"with a password and the key {lab.keys.folder}/user.")


def test_a_password_is_asked_for_after_the_keys(lab):
    connection = password_host(lab, PasswordServer)
    with pytest.raises(NeedsSecret, match="needs a password, as it refused your keys") as asked:
        dial.connect(connection)
    with pytest.raises(NeedsSecret, match="refused that password"):
        dial.connect(connection, {asked.value.prompt: "wrong"})
    assert steps(connection, {asked.value.prompt: "hunter2"})["Sign-in"] == ("ok", f"As {sshd.USER}, with a password.")


@pytest.mark.parametrize("has_openssh", [True, False])
def test_a_jump_host_from_an_included_file(lab, cli, monkeypatch, has_openssh):
    lab.trace()
    relay = lab.relay()
    (lab.folder / "extra.conf").write_text("Host lab\n  ProxyJump relay\n")
    lab.configure(f"Include {lab.folder}/*.conf")
    if not has_openssh:
        monkeypatch.setattr(shutil, "which", lambda name: None)
    assert cli(*lab.command(), "--json").json()[0]["fetched_files"] == 1
    assert relay.received > 0


def test_every_hop_of_a_chain_has_its_key_checked(lab):
    jump = lab.ports[lab.host("no-sftp")]
    lab.configure(f"Host lab\n  ProxyJump own-key-free,{sshd.USER}@127.0.0.1:{jump}\nHost own-key-free\n  Port {jump}")
    titles = [step.title for step in checkup.run(lab.connection()).steps]
    assert (titles.count("Host key (jump host)"), titles[-1]) == (2, "Folder")
    lab.known_hosts.write_text(f"[127.0.0.1]:{lab.ports['lab']} {sshd.public(lab.keys.folder / 'host')}")
    assert failure(lab.connection()).startswith(f"Host key (jump host): [127.0.0.1]:{jump} is not a known host")


def test_a_proxy_command(lab, cli):
    lab.trace()
    relay = lab.relay()
    lab.configure(f"Host lab\n  ProxyCommand ssh -F {lab.config} -W %h:%p relay")
    assert cli(*lab.command()).status == 0
    assert relay.received > 0


def test_an_unknown_host_is_trusted_only_by_its_fingerprint(lab, cli, monkeypatch, home):
    lab.trace()
    lab.known_hosts.write_text("# mine\n")
    real = fingerprint(lab.keys.folder / "host")
    refused = cli(*lab.command())
    assert (refused.status, refused.err.count("\n")) == (1, 1)
    assert f"--accept-host-key {real}" in refused.err
    assert cli(*lab.command(), "--accept-host-key", "SHA256:other").status == 1
    at_terminal(monkeypatch, "no\nyes\n")
    assert "was not trusted" in cli(*lab.command()).err
    assert not (home / "known_hosts").exists()

    assert real in cli(*lab.command(), "--list").err
    assert cli(*lab.command(), "--list").err == ""
    (home / "known_hosts").unlink()
    assert cli(*lab.command(), "--list", "--accept-host-key", real).status == 0
    assert lab.known_hosts.read_text() == "# mine\n"


def test_a_changed_key_is_refused_and_the_remedy_works(lab, cli):
    old = sshd.make_key(lab.folder / "old")
    lab.known_hosts.write_text(f"[127.0.0.1]:{lab.ports['lab']} {sshd.public(old)}\n")
    real = fingerprint(lab.keys.folder / "host")
    refused = cli(*lab.command(), "--accept-host-key", real)
    assert refused.status == 1
    assert f"has changed from {fingerprint(old)} to {real}" in refused.err
    subprocess.run(re.search("`(.*)`", refused.err)[1], shell=True, check=True, capture_output=True)
    with pytest.raises(UnknownHost):
        dial.connect(lab.connection())


def test_a_revoked_key_is_refused_though_it_is_known(lab):
    host = lab.keys.folder / "host"
    subprocess.run(["ssh-keygen", "-q", "-k", "-f", lab.folder / "list", f"{host}.pub"], check=True)
    subprocess.run(["ssh-keygen", "-q", "-k", "-f", lab.folder / "other", lab.keys.folder / "user.pub"], check=True)
    for file in (lab.folder / "list", f"{host}.pub"):
        lab.configure(f"RevokedHostKeys {file}")
        assert f"revoked in {file}" in failure(lab.connection())
    lab.configure(f"RevokedHostKeys {lab.folder}/other")
    assert steps(lab.connection())["Host key"][0] == "ok"
    lab.known_hosts.write_text(f"{lab.known_hosts.read_text()}@revoked * {sshd.public(host)}\n")
    assert f"revoked in {lab.known_hosts}" in failure(lab.connection())


@pytest.mark.parametrize(
    ("hosts", "key", "is_known"),
    [
        ("[127.0.0.1]:{port}", "host_ecdsa", True),
        ("[127.0.?.*]:*", "host", True),
        ("other,127.0.0.1", "host", True),
        ("*,![127.0.0.1]:{port},!127.0.0.1", "host", False),
        ("127.0.0.1", "user", False),
        ("@cert-authority *", "host", False),
    ],
)
def test_known_hosts_are_read_as_openssh_reads_them(lab, hosts, key, is_known):
    entry = f"{hosts.format(port=lab.ports['lab'])} {sshd.public(lab.keys.folder / key)}"
    lab.known_hosts.write_text(f"not a line\n@revoked * {sshd.public(lab.keys.folder / 'user')}x\n{entry}\n")
    openssh = subprocess.run(["ssh", "-F", lab.config, "-oBatchMode=yes", "-oUpdateHostKeys=no", "lab", "true"])
    error = checkup.run(lab.connection()).error
    assert (openssh.returncode == 0, error is None, not isinstance(error, UnknownHost)) == (is_known,) * 3


def test_hashed_entries_and_key_aliases(lab):
    lab.configure("HostKeyAlias box")
    lab.known_hosts.write_text(f"box {sshd.public(lab.keys.folder / 'host')}\n")
    subprocess.run(["ssh-keygen", "-H", "-f", lab.known_hosts], check=True, capture_output=True)
    assert lab.known_hosts.read_text().startswith("|1|")
    assert steps(lab.connection())["Host key"][0] == "ok"


def test_each_failure_on_the_way_has_its_own_message(lab):
    closed = lab.enter_context(socket.socket())
    closed.bind(("127.0.0.1", 0))
    port = closed.getsockname()[1]
    web = listen(lab, "web", lambda client: (client.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n"), client.close()))
    lab.host("nothing")
    lab.host("only-shell")
    lab.configure(
        f"Host far\n  ProxyJump lab\n  Port {port}\nHost piped\n  ProxyCommand sh -c 'echo no ticket >&2'\n"
        f"Host round\n  ProxyJump about\nHost about\n  ProxyJump round\n"
        f"Host own-key\n  IdentityFile {lab.folder}/absent"
    )
    (lab.folder / "bad.conf").write_text("Prot 22\n")
    expected = {
        "Settings: The SSH config cannot be used: .*Bad configuration option: prot": lab.connection(
            ssh_config=str(lab.folder / "bad.conf")
        ),
        "Settings: The key file .* does not exist": lab.connection(key_file=str(lab.folder / "absent")),
        "Settings: .* leads in a circle": lab.connection("round"),
        f"Network: 127.0.0.1 refused a connection on port {port}": lab.connection(port=port),
        "Network: .* no SSH server answered": web,
        "Network: The jump host cannot reach": lab.connection("far"),
        "Network: The ProxyCommand .* failed: no ticket": lab.connection("piped"),
        "Sign-in: .* refused the key": lab.connection(key_file=str(lab.keys.folder / "host")),
        "Sign-in: .* is not a private key": lab.connection(key_file=str(lab.config)),
        "Sign-in: There is no key": lab.connection("own-key"),
        "Transfer: .* runs neither commands nor SFTP": lab.connection("nothing"),
        "Transfer: .* has no SFTP, and lacks GNU find or tar": lab.connection("only-shell"),
    }
    for pattern, connection in expected.items():
        assert re.match(pattern, failure(connection))


@pytest.mark.parametrize(
    ("error", "words"),
    [(socket.gaierror(), "No host is named"), (TimeoutError(), "did not answer"), (OSError(), "cannot be reached")],
)
def test_network_failures(lab, monkeypatch, error, words):
    def fail(*_):
        raise error

    monkeypatch.setattr(socket, "create_connection", fail)
    with pytest.raises(RemoteError, match=words):
        dial.connect(lab.connection())


@pytest.mark.parametrize("host", ["unprivileged", "only-sftp"])
def test_each_state_of_a_folder_has_its_own_message(lab, host):
    lab.trace("good/run")
    (lab.root / "empty").mkdir()
    (lab.root / "file").touch()
    expected = {
        "good": ("ok", "1 performance report in"),
        "empty": ("warning", "holds no performance report"),
        "absent/below": ("failed", "does not exist"),
        "file": ("failed", "is a file, not a folder"),
    }
    if host == "unprivileged":
        lab.trace("locked/run").parent.chmod(0)
        lab.callback((lab.root / "locked").chmod, 0o700)
        expected |= dict.fromkeys(("locked", "locked/run"), ("failed", "Permission to read"))
        expected["."] = ("warning", "Not searched, for lack of permission: locked")
    connection = lab.connection(lab.host(host), memory_root=None)
    for path, (outcome, words) in expected.items():
        found = steps(replace(connection, perf_root=str(lab.root / path)))["Performance folder"]
        assert (found[0], words in found[1]) == (outcome, True), found


def test_the_command_prints_the_steps(lab, cli):
    lab.trace()
    passed = cli(*lab.command(), "--test", "--json")
    titles = ["Settings", "Network", "Host key", "Sign-in", "Transfer", "Query in place", "Folder"]
    assert [(step["title"], step["outcome"]) for step in passed.json()] == [(title, "ok") for title in titles]
    lab.known_hosts.unlink()
    failed = cli(*lab.command(), "--test")
    assert (failed.status, failed.out.splitlines()[-1].split()[:3]) == (1, ["failed", "Host", "key:"])
    assert "--accept-host-key" in failed.err
