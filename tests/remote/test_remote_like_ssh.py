"""Set-ups in which `ssh` signs in. ttviz does too, or names the real cause."""

import os
import re
import socket
import subprocess
from pathlib import Path

import paramiko
import pytest
from cryptography.hazmat.primitives import serialization

from tests.support import sshd
from ttviz_core.remote import agent, checkup, dial, known_hosts, ssh_config
from ttviz_core.remote.errors import NeedsSecret, RemoteError, UnknownHost


def ssh(lab, *arguments):
    command = ["ssh", "-F", lab.config, "-oBatchMode=yes", "-oUpdateHostKeys=no", *arguments]
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL)


def ssh_signs_in(lab, host="own-key"):
    ssh(lab, host, "true")


def sign_in(lab, host="own-key", secrets=None):
    """What the connection test says of the last sign-in."""
    found = {}
    with dial.connect(lab.connection(host), secrets, found.__setitem__):
        return found["Sign-in"]


def both_sign_in(lab, host="own-key"):
    ssh_signs_in(lab, host)
    return sign_in(lab, host)


def refusal(lab, host="own-key", secrets=None):
    with pytest.raises(RemoteError) as caught:
        sign_in(lab, host, secrets)
    return str(caught.value)


def authorized_key(lab, name="key", kind="ed25519"):
    key = sshd.make_key(lab.folder / name, kind)
    lab.keys.authorize(sshd.public(key))
    return key


def certify(lab, key):
    """The host takes the certificate, and not the bare key."""
    authority = sshd.make_key(lab.folder / "authority")
    lab.keys.authorize(f"cert-authority {sshd.public(authority)}")
    subprocess.run(["ssh-keygen", "-q", "-s", authority, "-I", "id", "-n", sshd.USER, f"{key}.pub"], check=True)
    return Path(f"{key}-cert.pub")


def lock(key, *flags):
    subprocess.run(["ssh-keygen", "-q", "-p", "-a", "1", "-N", "sesame", *flags, "-f", key], check=True)


@pytest.mark.parametrize("kind", ["rsa", "ecdsa", "ed25519"])
def test_certificates_with_the_agent(lab, kind):
    key, holder = sshd.make_key(lab.folder / "key", kind), lab.agent()
    holder.add(key)
    certificate = certify(lab, key)
    lab.configure(f"IdentityFile {key}")
    assert f"the certificate {certificate}" in sign_in(lab)

    hidden = key.rename(lab.folder / "hidden")
    lab.configure(f"IdentityAgent {holder.socket}\nIdentityFile {key}")
    assert both_sign_in(lab) == f"As {sshd.USER}, with the certificate {certificate}."
    lab.configure(f"IdentityAgent {holder.socket}\nIdentitiesOnly no\nIdentityFile none\nCertificateFile {certificate}")
    assert both_sign_in(lab) == f"As {sshd.USER}, with the certificate {certificate}."

    certificate.rename(f"{hidden}-cert.pub")
    holder.add(hidden)
    holder.add("-d", "-k", f"{key}.pub")
    lab.configure(f"IdentityAgent {holder.socket}\nIdentitiesOnly no\nIdentityFile none")
    assert both_sign_in(lab) == f"As {sshd.USER}, with a certificate from the agent."


@pytest.mark.parametrize("kind", ["rsa", "ecdsa", "ed25519"])
def test_a_pkcs8_key(lab, kind):
    key = authorized_key(lab, kind=kind)
    loaded = serialization.load_ssh_private_key(key.read_bytes(), None)
    form = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8)
    lab.configure(f"IdentityFile {key}")
    key.write_bytes(loaded.private_bytes(*form, serialization.NoEncryption()))
    assert sign_in(lab) == f"As {sshd.USER}, with the key {key}."

    key.write_bytes(loaded.private_bytes(*form, serialization.BestAvailableEncryption(b"sesame")))
    assert refusal(lab) == f"The key {key} needs its passphrase."
    assert "does not unlock" in refusal(lab, secrets={f"Passphrase for {key}": "wrong"})
    assert f"the key {key}" in sign_in(lab, secrets={f"Passphrase for {key}": "sesame"})


def test_a_key_that_cannot_be_used_is_named(lab, caplog):
    damaged, odd, half = (authorized_key(lab, name) for name in ("damaged", "odd", "half"))
    damaged.write_bytes(damaged.read_bytes()[:200])
    lock(odd, "-Z", "chacha20-poly1305@openssh.com")
    half.unlink()
    Path(f"{half}-cert.pub").write_text("Please sign in again.")
    absent, usual = lab.folder / "absent", lab.folder / ".ssh" / "id_rsa"
    files = "".join(f"IdentityFile {path}\n" for path in (damaged, odd, half, absent, usual))
    lab.configure(f"{files}IdentityAgent {lab.short_folder()}/gone")
    failed, passed = refusal(lab), sign_in(lab, "lab")
    for words in (
        f"{damaged} is not a private key",
        f"{odd} is of a kind that ttviz cannot read",
        f"Only the public half of {half}",
        f"The certificate {half}-cert.pub cannot be read",
        f"{absent} cannot be read: No such file",
    ):
        assert (words in failed, words in passed, words in caplog.text) == (True, True, True), words
    assert "id_rsa" not in failed
    assert ("gone cannot be reached" in failed, "gone" in passed) == (True, False)

    shared = checkup.run(lab.connection(), is_shared=True).steps
    assert [step.message for step in shared if step.title == "Sign-in"] == ["Passed."]


def test_tokens_in_a_jump_host(lab):
    lab.configure(
        "Host lab\n  ProxyJump %r@%n-gate\nHost lab-gate\n  User nobody-here\n  Port " + str(lab.ports["lab"])
    )
    assert [hop.user for hop in ssh_config.route(lab.connection())] == [sshd.USER, sshd.USER]
    assert "with the key" in both_sign_in(lab, "lab")


@pytest.mark.parametrize(("setting", "name"), [("", "own-key"), ("HostKeyAlias box", "box")])
def test_tokens_in_a_key_file(lab, setting, name):
    lab.configure(f"{setting}\nIdentityFile {lab.folder}/%i-%k-%C\nControlPath {lab.short_folder()}/%C")
    lab.known_hosts.write_text(f"* {sshd.public(lab.keys.folder / 'host')}\n")
    digest = ssh_config.route(lab.connection("own-key"))[0].control_path.name  # Filled in by OpenSSH.
    key = authorized_key(lab, f"{os.getuid()}-{name}-{digest}")
    assert both_sign_in(lab) == f"As {sshd.USER}, with the key {key}."


def test_a_proxy_command_has_longer_than_a_host(lab, monkeypatch):
    assert dial.PROXY_SECONDS >= 60
    monkeypatch.setattr(dial, "CONNECT_SECONDS", 0.01)
    # paramiko would allow 2 s after the first line.
    slow = f"sleep 0.3; echo Starting; sleep 2.3; exec ssh -F {lab.config} -W %h:%p own-key -i {lab.keys.folder}/user"
    lab.configure(f"Host lab\n  ProxyCommand sh -c '{slow}'")
    assert "with the key" in sign_in(lab, "lab")

    monkeypatch.setattr(dial, "PROXY_SECONDS", 0.2)
    lab.configure("ProxyCommand sleep 600")
    assert re.search(r"did not reach it in 0.2 s\. .* raise ConnectTimeout", refusal(lab))


def test_an_agent_may_take_longer_to_confirm_than_paramiko_allows(lab, monkeypatch):
    assert agent.CONFIRM_SECONDS >= 60
    start = paramiko.Transport.start_client

    def start_impatiently(transport, **options):
        transport.auth_timeout = 0.01
        start(transport, **options)

    monkeypatch.setattr(paramiko.Transport, "start_client", start_impatiently)
    key, holder = authorized_key(lab), lab.agent(confirm="sleep 0.4")
    holder.add("-c", key)
    lab.configure(f"IdentityAgent {holder.socket}\nIdentityFile {key}")
    assert sign_in(lab) == f"As {sshd.USER}, with the key {key}, through the agent."


@pytest.mark.parametrize(("confirm", "seconds", "cause"), [("false", 60, "declined"), ("sleep 600", 0.5, "no answer")])
def test_an_agent_that_does_not_sign_is_blamed_and_the_next_key_is_tried(lab, monkeypatch, confirm, seconds, cause):
    monkeypatch.setattr(agent, "CONFIRM_SECONDS", seconds)
    key = authorized_key(lab)
    for host, attempt, outcome in (("own-key", refusal, "There is no key"), ("lab", sign_in, f"As {sshd.USER}")):
        holder = lab.agent(confirm)
        holder.add("-c", key)
        lab.configure(f"IdentityAgent {holder.socket}\nIdentityFile {key}")
        assert re.match(f"{outcome}.* The agent did not sign with the key .*{cause}", attempt(lab, host))


@pytest.mark.parametrize(("on_disk", "named"), [("key.pub", "key"), ("key.pub", "key.pub"), ("key", "key")])
def test_identities_only_finds_the_key_in_the_agent(lab, on_disk, named):
    other, key, holder = authorized_key(lab, "other"), authorized_key(lab), lab.agent()
    holder.add(other, key)
    lock(key)
    (lab.folder / ("key" if on_disk == "key.pub" else "key.pub")).unlink()
    lab.configure(f"IdentityAgent {holder.socket}\nIdentityFile {lab.folder / named}")
    assert both_sign_in(lab) == f"As {sshd.USER}, with the key {lab.folder / named}, through the agent."

    # The agent's other key would do, but is not named.
    (lab.folder / on_disk).unlink()
    assert refusal(lab).startswith("There is no key")


def test_a_host_that_asks_for_two_keys(lab):
    lab.server("AuthenticationMethods publickey,publickey")
    user = lab.keys.folder / "user"
    assert f"accepted the key {user}, but asks for another key as well." in refusal(lab, "lab")
    first, stranger = authorized_key(lab), sshd.make_key(lab.folder / "stranger")
    lab.configure(f"IdentityFile {first}\nIdentityFile {stranger}")
    assert both_sign_in(lab, "lab") == f"As {sshd.USER}, with the key {first} and the key {user}."

    lock(first)
    with pytest.raises(NeedsSecret) as asked:
        sign_in(lab, "lab")
    assert f"the key {user} and the key {first}" in sign_in(lab, "lab", {asked.value.prompt: "sesame"})


def test_a_host_that_hangs_up_after_too_many_keys(lab):
    lab.server("MaxAuthTries 2")
    lab.configure("".join(f"IdentityFile {sshd.make_key(lab.folder / name)}\n" for name in "ab"))
    assert "hung up after refusing several of your keys" in refusal(lab, "lab")


def test_an_rsa_key_does_not_end_the_sign_in_to_a_host_that_takes_none(lab, monkeypatch):
    # Only recent servers announce what they really take.
    announcement = paramiko.Message().add_int(1).add_string("server-sig-algs").add_string("ssh-ed25519").asbytes()
    parse = paramiko.Transport._parse_ext_info
    monkeypatch.setattr(paramiko.Transport, "_parse_ext_info", lambda to, _: parse(to, paramiko.Message(announcement)))
    lab.server("PubkeyAcceptedAlgorithms ssh-ed25519")
    lab.configure(f"IdentityFile {authorized_key(lab, kind='rsa')}")
    assert both_sign_in(lab, "lab") == f"As {sshd.USER}, with the key {lab.keys.folder}/user."


def test_a_host_with_only_curve25519(lab):
    lab.server("KexAlgorithms curve25519-sha256")
    assert "with the key" in both_sign_in(lab, "lab")


@pytest.mark.parametrize(
    ("setting", "only"),
    [("KexAlgorithms", "sntrup761x25519-sha512@openssh.com"), ("Ciphers", "chacha20-poly1305@openssh.com")],
)
def test_unsupported_encryption_is_named_and_the_remedy_works(lab, setting, only):
    lab.server(f"{setting} {only}")
    ssh_signs_in(lab, "lab")
    remedy = re.search(f" {only}, which ttviz does not support.* add (.*) to {setting} ", refusal(lab, "lab"))[1]
    lab.server(f"{setting} {only},{remedy}")
    assert "with the key" in sign_in(lab, "lab")


def test_control_master_is_blamed_only_while_a_connection_is_open(lab):
    path = lab.short_folder() / "master"
    lab.configure(f"ControlMaster auto\nControlPath {path}\nControlPersist 60\nIdentityFile none")
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(path))
    assert "ControlMaster" not in refusal(lab)

    ssh(lab, "-i", lab.keys.folder / "user", "own-key", "true")
    lab.callback(ssh, lab, "-O", "exit", "own-key")
    assert "already open (ControlMaster), which ttviz does not support" in refusal(lab)
    ssh_signs_in(lab)


def test_known_hosts_command_is_named_and_the_fingerprint_still_asked_for(lab):
    lab.known_hosts.write_text("")
    assert "KnownHostsCommand" not in refusal(lab, "lab")
    lab.configure(f"KnownHostsCommand /bin/cat {lab.folder}/listed")
    lab.known_hosts.rename(lab.folder / "listed")
    ssh_signs_in(lab, "lab")
    with pytest.raises(UnknownHost, match="through KnownHostsCommand, which ttviz does not support") as asked:
        sign_in(lab, "lab")
    known_hosts.trust(asked.value)
    assert "with the key" in sign_in(lab, "lab")
