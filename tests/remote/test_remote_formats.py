"""What remote sync parses and stores, without a host."""

import base64
import errno
import io
import json
import os
import tarfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as some

from ttviz_core.remote import connections, known_hosts, scan, ssh_config, transfer
from ttviz_core.remote.connections import Connection
from ttviz_core.remote.errors import RemoteError

WORD = some.text("abz09.-", max_size=8).map("a".__add__)
HOST = WORD | some.sampled_from(["::1", "fe80::1%eth0"])
TEXT = some.text(some.characters(codec="utf-8", exclude_characters="\0"), min_size=1)
NAME = TEXT.filter(lambda name: "/" not in name and name not in (".", ".."))
BOX = Connection(name="box", host="box", memory_root="~/reports")


def bracketed(host):
    return f"[{host}]" if ":" in host else host


def soup(*pieces):
    return some.lists(some.sampled_from(pieces) | some.text(max_size=3), max_size=14).map("".join)


def test_connections_are_added_edited_and_removed():
    edited = Connection(name="Big box", host="big", user="me", port=2222, key_file="~/k", perf_root="/p")
    connections.save(BOX)
    with pytest.raises(RemoteError, match="already a connection named 'box'"):
        connections.save(BOX)
    connections.save(edited, replacing="box")
    connections.save(BOX)
    assert connections.saved() == [edited, BOX]
    connections.remove("Big box")
    assert connections.saved() == [BOX]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"format_version": 2, "hosts": {}}', "newer ttviz"),
        ('{"format_version": 1, "connec', "Mend or delete"),
        ('{"format_version": 1, "connections": [3]}', "Mend or delete"),
    ],
)
def test_a_newer_or_damaged_file_is_left_untouched(home, cli, content, words):
    home.mkdir()
    (home / "connections.json").write_text(content)
    for action in (connections.saved, lambda: connections.save(BOX), lambda: connections.remove("box")):
        with pytest.raises(RemoteError, match=words):
            action()
    assert words in cli("sync", "box").err
    assert (home / "connections.json").read_text() == content


def test_a_full_disk_keeps_the_saved_connections(home, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    connections.save(BOX)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(RemoteError, match="Free some space"):
        connections.remove("box")
    assert (connections.saved(), json.loads((home / "connections.json").read_text())["format_version"]) == ([BOX], 1)


def test_the_manuals_example_lists_a_connection_for_visitors(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "remote.md").read_text()
    (tmp_path / "listed.toml").write_text(manual.split("```toml")[1].split("```")[0])
    monkeypatch.setenv("TTVIZ_CONNECTIONS", str(tmp_path / "listed.toml"))
    connections.save(BOX)
    assert list(connections.available(is_shared=True)) == ["ci"]
    assert list(connections.available(is_shared=False)) == ["box", "ci"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("[[connection]\n", "cannot be read"),
        ("host = 'a'", r"under a \[\[connection\]\] line"),
        ("[[connection]]\nhost = 'a'\nperf_root = '/'\npassword = 'x'", "'password' is not a setting"),
        ("[[connection]]\nhost = 'a'\nperf_root = '/'\nport = '22'", "is not a port"),
        ("[[connection]]\nhost = 'a'\nperf_root = '/'\nsource_roots = '/src'", "not a list"),
        ("[[connection]]\nhost = '-oProxyCommand=id'\nperf_root = '/'", "is not a host"),
        ("[[connection]]\nhost = 'a'", "needs a folder"),
        ("[[connection]]\nhost = 'a'\nperf_root = '/'\n" * 2, "same name"),
    ],
)
def test_a_mistake_in_the_operators_file_is_named(tmp_path, monkeypatch, content, words):
    (tmp_path / "listed.toml").write_text(content)
    monkeypatch.setenv("TTVIZ_CONNECTIONS", str(tmp_path / "listed.toml"))
    with pytest.raises(RemoteError, match=f"TTVIZ_CONNECTIONS.*{words}"):
        connections.listed()


@given(some.none() | WORD | some.just("me@corp.example"), HOST, TEXT)
def test_targets_read_back(user, host, path):
    target = connections.parse_target(f"{f'{user}@' if user else ''}{bracketed(host)}:{path}")
    assert (target.user, target.host, target.roots) == (user, host, {path: ["memory", "perf"]})


@given(soup("me", "@", ":", "[", "]", "-o", "host", "/", "$(id)", " ", "\n"))
def test_no_target_gives_a_host_or_user_that_could_be_an_option_or_code(text):
    with suppress(RemoteError):
        target = connections.parse_target(text)
        for word in (target.host, target.user or "me"):
            assert word[0] != "-"
            assert not set(word) & set(" \n\t$`'\";&|<>()\\*")


@given(some.none() | WORD, HOST, some.none() | some.integers(1, 65535), some.sampled_from(["", "ssh://"]))
def test_jump_hosts_read_back(user, host, port, scheme):
    text = f"{scheme}{f'{user}@' if user else ''}{bracketed(host)}{f':{port}' if port else ''}"
    assert ssh_config.parse_jump(text) == (host, user, port)


def test_aliases_come_from_included_files_too(tmp_path):
    (tmp_path / "config").write_text(f'Include "{tmp_path}/d *"\nHost a b* !c # d\nMatch host e\n  User f\n')
    (tmp_path / "d 1").write_text(f'host="quoted"\nInclude {tmp_path}/config {tmp_path}/absent\nHOST = g\n')
    assert ssh_config.aliases(tmp_path / "config") == ["a", "g", "quoted"]


@given(soup("Host ", "Match ", "\n", '"', "'", "=", "*", "#", "\\", "a"))
def test_any_config_gives_only_plain_aliases(tmp_path, text):
    (tmp_path / "config").write_text(f"{text}\nHost last", errors="replace")
    found = ssh_config.aliases(tmp_path / "config")
    assert ("last" in found, set("".join(found)) & set("*?!")) == (True, set())


@given(soup("@revoked ", "|1|", "|", "AAAA", " ", "\n", "*", "!", "[", ",", "#"), WORD, some.binary(min_size=1))
def test_no_line_of_known_hosts_hides_another(text, host, key):
    line = f"other,[{host}]:22 ssh-ed25519 {base64.b64encode(key).decode()} a comment"
    entries = list(known_hosts.parse(f"{text}\n{line}", Path()))
    named = [entry for entry in entries if entry.names(f"[{host}]:22")]
    assert (named[-1].key, named[-1].marker, named[-1].names(f"[{host}]:222")) == (key, None, False)


ENTRIES = some.lists(
    some.builds(
        scan.FolderEntry,
        some.sampled_from("fld"),
        some.integers(0, 2**50),
        some.integers(0, 2**62),
        some.lists(NAME, min_size=1, max_size=3).map("/".join),
    ),
    max_size=5,
)


@given(TEXT, ENTRIES, some.data())
def test_a_listing_reads_back_and_a_cut_one_is_not_taken_for_whole(root, entries, data):
    lines = (f"{e.type} {e.size} {e.mtime_ns // 10**9}.{e.mtime_ns % 10**9:09}0 {e.path}" for e in entries)
    text = "\0".join([f"root {root}", *lines, "end", ""]).encode()
    assert scan.parse(io.BytesIO(text + b"Goodbye\n")) == [scan.Tree(root, None, entries)]
    assert scan.parse(io.BytesIO(text[: data.draw(some.integers(0, len(text) - 1))])) == []


@given(soup("\0f 1 1 ", "\0f 1 nan ", "\0f 1 1e999999999 ", "\0f -1 1 ", "..", "/", "a", "\0end", "\0root "))
def test_no_listing_leads_outside_its_folder(text):
    with suppress(RemoteError):
        for tree in scan.parse(io.BytesIO(f"root /r\0f 1 1 a{text}\0end\0".encode(errors="replace"))):
            assert all(os.path.normpath(f"/r/{entry.path}") == f"/r/{entry.path}" for entry in tree.entries)


def unpacked(*entries):
    packed, received = io.BytesIO(), {}
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, kind in entries:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = kind, "elsewhere"
            archive.addfile(entry, io.BytesIO())
    packed.seek(0)
    transfer.unpack(packed, ["/r/a", "/r/b"], lambda path, chunks: received.update({path: b"".join(chunks)}))
    return received


@pytest.mark.parametrize("name", ["./r/../a", "/r/a", "../a", "./r/c", "./r/b"])
def test_an_entry_that_was_not_asked_for_is_refused(name):
    with pytest.raises(RemoteError, match="not asked for"):
        unpacked(("./r/b", tarfile.REGTYPE), (name, tarfile.REGTYPE))


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE, tarfile.DIRTYPE])
def test_only_plain_files_are_taken_from_the_stream(kind):
    assert unpacked(("./r/a", kind), ("./r/b", tarfile.REGTYPE)) == {"/r/b": b""}
