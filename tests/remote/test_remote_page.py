"""The Remote page, and fetching a source file from an operation's detail."""

import getpass
import os
import re
from dataclasses import asdict, replace

import pytest
from playwright.sync_api import expect

from tests.support import apps, build, sshd
from ttviz_core import library
from ttviz_core.remote import connections


@pytest.fixture(autouse=True)
def own_ssh_folder(tmp_path, monkeypatch):
    """The form offers the aliases of `~/.ssh/config`, which must not be the caller's."""
    monkeypatch.setenv("HOME", str(tmp_path))


def labels(app):
    return [button.label for button in app.button]


def press(app, label):
    next(button for button in app.button if button.label.replace("\\", "") == label).click()
    return apps.rerun(app)


def synced(app, label="Sync and open"):
    press(app, label)
    while "Cancel" in labels(app):
        apps.rerun(app)
    return app


def opened(app):
    """The open run's name, and how many ops its trace has."""
    choice = app.session_state["chosen_run"]
    return choice.name, len(choice.open().performance())


def share(lab, monkeypatch, **fields):
    values = asdict(lab.connection(name="team")) | fields
    lines = (f"{name} = {value!r}\n" for name, value in values.items() if value)
    (lab.folder / "listed.toml").write_text("[[connection]]\n" + "".join(lines))
    monkeypatch.setenv("TTVIZ_CONNECTIONS", str(lab.folder / "listed.toml"))
    monkeypatch.setenv("TTVIZ_SHARED", "1")


@pytest.mark.thorough
@pytest.mark.slow
def test_add_a_connection_then_sync_and_open_in_a_browser(lab, home):
    key = sshd.make_key(lab.folder / "locked", passphrase="open sesame")
    lab.keys.authorize(sshd.public(key))
    relay = lab.relay()
    lab.known_hosts.unlink()
    build.memory_report(lab.root / "__bert__", [build.op("ttnn.add")])
    lab.trace()
    lab.noise("run/npe_viz/large.npeviz", 900_000)
    with apps.server() as url, apps.chromium() as browser:
        page = apps.tab(browser, f"{url}/remote")

        def click(name):
            page.get_by_role("button", name=name).first.click()

        page.get_by_text("Name, key file and SSH config").click()
        typed = {"Host": "relay", "Folder of memory": lab.root, "Folder of performance": lab.root}
        for label, value in (typed | {"Key file": key, "SSH config file": lab.config}).items():
            page.get_by_role("textbox", name=label).fill(str(value))
        click("Save")
        expect(page.get_by_text("ssh-ed25519 SHA256:")).to_be_visible()
        click("Trust this host")
        page.locator("input[type=password]").fill("open sesame")
        click("Sign in")
        expect(page.get_by_text("2 reports on relay: all new.")).to_be_visible()
        expect(page.get_by_text("__bert__", exact=True)).to_be_visible()

        relay.hold_at = relay.received + 500_000
        click("Sync and open the newest")
        expect(page.get_by_text(re.compile(r"Fetching [1-9].* KiB of"))).to_be_visible()
        click("Cancel")
        expect(page.get_by_text("The sync was cancelled.")).to_be_visible()
        relay.hold_at = float("inf")
        assert library.reports() == []

        click("Sync and open the newest")
        expect(page.get_by_role("heading", name="Overview")).to_be_visible()
        expect(page).to_have_url(re.compile("run=run$"))
        expect(page.get_by_text("Synced 2 separate runs: run, __bert__.")).to_be_visible()
        apps.go(page, "Remote")
        expect(page.get_by_text("2 reports on relay: all up to date.")).to_be_visible()

        click("Edit")
        page.get_by_role("textbox", name="Name", exact=True).fill("renamed")
        click("Save")
        expect(page.locator("input[type=password]")).to_have_value("")
        assert [(saved.name, saved.key_file) for saved in connections.saved()] == [("renamed", str(key))]
        apps.settle(page)
        click("Remove")
        click("Remove connection")
        expect(page.get_by_text("Fetch reports over SSH")).to_be_visible()
    assert (connections.saved(), len(library.reports())) == ([], 2)
    assert not any(b"sesame" in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_one_click_syncs_a_stale_report_and_a_warning_keeps_the_visitor_here(lab, cli):
    connections.save(lab.connection())
    lab.trace()
    cli("sync", "lab")
    (lab.trace(ops=2) / "profile_log_device.csv").symlink_to("elsewhere")
    app = apps.link("remote")
    assert "These copies open without the host." in apps.text(app)
    assert "1 report on lab: stale." in apps.text(press(app, "List reports"))
    lab.trace(ops=3)
    synced(app)
    assert "came without profile_log_device.csv" in apps.text(app)
    assert "1 report on lab: up to date." in apps.text(app)
    assert press(app, "Open").session_state["chosen_run"].name == "run"


@pytest.mark.parametrize("ops", [2, 9])
def test_a_run_that_is_synced_over_the_open_one_opens_whole(lab, cli, ops):
    connections.save(lab.connection())
    lab.trace(ops=5)
    cli("sync", "lab")
    assert opened(apps.link("performance", run="run", ids="3-5")) == ("run", 5)
    lab.trace(ops=ops)
    app = synced(press(apps.link("remote", run="run", ids="3-5"), "List reports"))
    assert (app.title[0].value, opened(app), list(app.query_params)) == ("Overview", ("run", ops), ["run"])


@pytest.mark.parametrize("is_old_kept", [True, False])
def test_the_newest_trace_of_a_folder_is_named_queried_and_opened(lab, cli, is_old_kept):
    connections.save(lab.connection())
    old = build.trace(lab.root / "latest" / "ops_perf_results_monday.csv", [build.row()] * 2)
    os.utime(old, (1e9, 1e9))
    cli("sync", "lab")
    build.trace(old.with_name("ops_perf_results_friday.csv"), [build.row()] * 3)
    if not is_old_kept:
        old.unlink()
    app = press(apps.link("remote"), "List reports")
    assert ("Holds 2 runs: friday (newest), monday" if is_old_kept else "Holds the run friday") in apps.text(app)
    in_place = apps.text(press(app, "Query in place"))
    assert ("3 op rows" in in_place, "Only the folder's newest run, friday" in in_place) == (True, is_old_kept)
    name, ops = opened(synced(app))
    assert (name.endswith("friday"), ops) == (True, 3)
    assert opened(press(press(apps.link("remote"), "List reports"), "Open")) == (name, 3)


def test_folders_of_one_name_are_told_apart_and_outlive_a_rename(lab, cli):
    connections.save(lab.connection())
    folders = [lab.trace(f"{user}/bert") for user in ("ann", "bo")]
    listed = apps.text(press(apps.link("remote"), "List reports"))
    assert ("**ann/bert**" in listed, "**bo/bert**" in listed) == (True, True)
    cli("sync", "lab")
    connections.save(replace(lab.connection(), name="bench"), replacing="lab")
    connections.save(replace(lab.connection(), name="other", host="other"))
    assert [str(folder) in apps.text(apps.link("remote", connection="bench")) for folder in folders] == [True, True]
    assert "Synced before" not in apps.text(apps.link("remote", connection="other"))


def test_a_damaged_sync_goes_by_its_name_on_the_host(lab):
    connections.save(lab.connection())
    database = build.memory_report(lab.root / "bert", [build.op()]) / "db.sqlite"
    database.write_bytes(database.read_bytes()[:5000])
    (error,) = synced(press(apps.link("remote"), "List reports")).error
    assert re.match(r"bert was not stored: db\.sqlite (?!in )", error.value.replace("\\", ""))


def test_the_connection_test_and_a_query_in_place(lab):
    connections.save(lab.connection(perf_root=str(lab.root / "absent")))
    build.memory_report(lab.root / "big", [build.op("ttnn.add"), build.op("ttnn.mul", error="![x](y)")])
    app = press(apps.link("remote"), "Test connection")
    assert "does not work yet" in apps.text(app)
    assert "absent on lab does not exist" in apps.text(app)
    press(press(app, "List reports"), "Query in place")
    assert "2 operations, 1 error." in apps.text(app)
    app.text_area[0].set_value("SELECT name, name, iif(operation_id = 1, 'one', 2) AS mixed FROM operations")
    assert press(app, "Run on the host").dataframe[-1].value["mixed"].tolist() == ["one", "2"]
    app.text_area[0].set_value("SELECT 9007199254740993 AS n UNION ALL SELECT NULL")
    assert int(press(app, "Run on the host").dataframe[-1].value["n"][0]) == 9007199254740993
    app.text_area[0].set_value("DROP TABLE operations")
    assert "Only a single SELECT" in apps.text(press(app, "Run on the host"))
    assert library.reports() == []


def test_a_trace_in_place_calls_its_time_a_sum(lab):
    connections.save(lab.connection())
    build.trace(lab.root / "ops_perf_results.csv", [build.row("Add", 500), build.row("Add", 1000, device=1)])
    app = press(press(apps.link("remote"), "List reports"), "Query in place")
    assert "Their kernel times add up to 1.50 µs over 2 chips" in apps.text(app)
    assert app.dataframe[-1].value.to_dict("records") == [{"op_code": "Add", "ops": 2, "summed_kernel_us": 1.5}]


def test_visitors_get_only_the_operators_connections(lab, monkeypatch):
    connections.save(lab.connection(name="private"))
    monkeypatch.setenv("TTVIZ_SHARED", "1")
    app = apps.link("remote")
    assert ("its operator lists" in apps.text(app), labels(app), len(app.text_input)) == (True, [], 0)

    lab.trace("listed/run")
    lab.trace("unlisted/run")
    share(lab, monkeypatch, memory_root=None, perf_root=str(lab.root / "listed"))
    app = apps.link("remote", connection="private")
    assert app.main.selectbox[0].options == ["team"]
    assert (labels(app), len(app.text_input)) == (["List reports", "Test connection"], 0)
    assert "1 report on team: new." in apps.text(press(app, "List reports"))

    lab.known_hosts.unlink()
    for label in ("List reports", "Test connection"):
        app = press(apps.link("remote"), label)
        assert ("Ask this server's operator" in apps.text(app), "Trust this host" in labels(app)) == (True, False)


def test_visitors_are_not_told_the_servers_key_or_user(lab, monkeypatch, caplog):
    def shown(label):
        app = press(apps.link("remote"), label)
        return "\n".join([apps.text(app), *(line.value for line in app.text)])

    lab.trace()
    key = sshd.make_key(lab.folder / "server_key")
    user = getpass.getuser()
    private = re.compile(f"server_key|{user}@|As {user}")
    share(lab, monkeypatch, key_file=str(key))
    for label in ("Test connection", "List reports"):
        refused = shown(label)
        assert ("Ask this server's operator" in refused, private.findall(refused)) == (True, [])
    assert f"refused the key {key}" in caplog.text

    lab.keys.authorize(sshd.public(key))
    accepted = shown("Test connection")
    assert ("The connection works" in accepted, private.findall(accepted)) == (True, [])
    monkeypatch.delenv("TTVIZ_SHARED")
    assert len(private.findall(shown("Test connection"))) == 3


def test_a_source_file_is_fetched_on_request_and_for_visitors_only_from_listed_folders(lab, cli, monkeypatch):
    for name in ("model/net.py", "private.py"):
        (lab.root / name).parent.mkdir(exist_ok=True)
        (lab.root / name).write_text(f"text_of = {name!r}\n" * 30)
    ops = [build.op(file=lab.root / "model/net.py"), build.op(file=lab.root / "private.py")]
    build.memory_report(lab.root / "synced", ops)
    share(lab, monkeypatch, source_roots=[str(lab.root / "model")])
    cli("sync", "team")

    def source_tab(number, report="synced"):
        return apps.link("operations", memory=report, op=number, detail="Source")

    def fetched(app):
        next(button for button in app.button if button.label == "Fetch from team").click()
        return apps.text(apps.rerun(app))

    app = source_tab(1)
    assert ("text_of" in apps.text(app), len(app.main.text_input)) == (False, 0)
    assert "→   10  text_of = 'model/net.py'" in fetched(app)
    assert "not among the source files" in fetched(source_tab(2))
    library.add_path(lab.root / "synced", name="not synced")
    assert "Fetch from team" not in labels(source_tab(1, "not synced"))

    monkeypatch.delenv("TTVIZ_SHARED")
    assert "text_of = 'private.py'" in fetched(source_tab(2, "not synced"))
