"""containerd's files in an apply. tests/integration/test_containerd.py asks containerd itself about each edit."""

from __future__ import annotations

import json
import stat

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import RolledBack, SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._node.os import cri
from ansible_collections.slipway.kube.plugins.module_utils._node.osc import applied
from ansible_collections.slipway.kube.plugins.module_utils._node.osc.disk import Disk
from ansible_collections.slipway.kube.plugins.module_utils._nodespec.disruption import level_of
from ansible_collections.slipway.kube.plugins.module_utils._osc import document, toml, wanted
from ansible_collections.slipway.kube.plugins.module_utils._osc.changes import changes, changes_since
from ansible_collections.slipway.kube.plugins.module_utils._osc.containerd import config
from ansible_collections.slipway.kube.plugins.module_utils._osc.containerd.plugins import CRI, RUNTIME
from ansible_collections.slipway.kube.plugins.module_utils._osc.render.user_data import render

CONFIG, DROP_IN = "/etc/containerd/config.toml", "/etc/containerd/conf.d/own.toml"
STATE = "/var/lib/slipway/osc/node.json"
METRICS, LOGS = "version = 2\n[metrics]\ngrpc_histogram = true", f'version = 2\n[plugins."{CRI}"]\nenable_cdi = true'
SETTINGS = {"name": "containerd", "cgroupDriver": "systemd"}
UNIT = {"name": "a.service", "content": "[Service]\n", "dropIns": [{"name": "b.conf", "content": "[Service]\n"}]}
UNIT_FILES = ["/etc/systemd/system/a.service", "/etc/systemd/system/a.service.d/b.conf"]


def file(path, data):
    return {"path": path, "content": {"inline": {"data": data}}}


def link(name, version):
    return {"path": f"/usr/local/bin/{name}", "content": {"symlink": {"target": f"/opt/{name}-{version}/bin/{name}"}}}


def with_containerd(**settings):
    return {**SETTINGS, "containerd": settings}


def merged(files=(), units=()):
    return document.merge([{"spec": {"files": list(files), "units": list(units), "criConfig": SETTINGS}}])


@pytest.fixture
def node(host):
    host.install("containerd.service", running=True)
    return host


@pytest.fixture
def released(node, monkeypatch):
    """As the last release left it: without our defaults, and with units that all can read."""
    with monkeypatch.context() as earlier:
        earlier.setattr(config, "_add_defaults", lambda *_: None)
        earlier.setattr(wanted, "MODE", 0o644)
        node.apply(files=[link("kubelet", "1.33.4")], units=[UNIT], cri=SETTINGS)
    state = json.loads(node.path(STATE).read_text())
    del state["files"][CONFIG]["asked"]
    node.path(STATE).write_text(json.dumps(state))
    return node


def settings_on(host):
    return toml.loads(host.path(CONFIG).read_text())


def test_units_and_drop_ins_are_for_root_alone(host):
    host.apply(units=[UNIT])
    assert [stat.S_IMODE(host.path(path).stat().st_mode) for path in UNIT_FILES] == [0o600, 0o600]


def test_our_new_defaults_are_no_drift(released):
    files = [link("kubelet", "1.33.4")]
    assert not released.apply(files=files, units=[UNIT], cri=SETTINGS).changed
    assert changes_since(applied.describe(str(released.root)), merged(files, [UNIT])) == ([], [], [])
    assert released.apply(files=[*files, file("/etc/motd", "Hi")], units=[UNIT], cri=SETTINGS).restarted == []


@pytest.mark.parametrize(
    ("files", "settings"),
    [
        ([link("kubelet", "1.34.3")], SETTINGS),
        ([link("kubelet", "1.33.4"), file(DROP_IN, METRICS)], SETTINGS),
        ([link("kubelet", "1.33.4")], with_containerd(sandboxImage="pause")),
    ],
)
def test_they_come_with_the_next_drain(released, files, settings):
    assert "containerd.service" in released.apply(files=files, units=[UNIT], cri=settings).restarted
    assert settings_on(released)["imports"] == ["/etc/containerd/conf.d/*.toml"]
    assert not released.apply(files=files, units=[UNIT], cri=settings).changed


@pytest.mark.parametrize("after", [[file(DROP_IN, f"{METRICS}\n")], []])
def test_a_drop_in_takes_a_restart_and_a_drain(node, after):
    before = [file(DROP_IN, METRICS)]
    node.apply(files=before, cri=SETTINGS)
    outcome = node.apply(files=after, cri=SETTINGS)
    assert (outcome.files, outcome.restarted) == ([DROP_IN], ["containerd.service"])
    assert changes(merged(before), merged(after), "w1") == (outcome.files, outcome.restarted)
    assert level_of(outcome.files, outcome.restarted, []) == "drain"


def test_a_drop_in_that_would_hide_our_settings_is_refused_before_any_write(node):
    before = node.snapshot()
    with pytest.raises(SlipwayError, match=f"{DROP_IN}: replaces that whole table.*SystemdCgroup = true"):
        node.apply(files=[file(DROP_IN, LOGS)], cri=SETTINGS)
    assert node.snapshot() == before
    with pytest.raises(SlipwayError, match="replaces that whole table"):
        render(merged([file(DROP_IN, LOGS)]), "bash")


def test_one_that_came_later_holds_up_no_repair_or_upgrade_but_a_new_setting(node):
    node.apply(cri=with_containerd(sandboxImage="pause:1"))
    node.put(DROP_IN, LOGS)
    assert "SystemdCgroup" in node.apply(cri=with_containerd(sandboxImage="pause:2")).warnings[0]
    login = {"path": [CRI, "registry", "configs", "r.test", "auth"], "values": {"password": "hunter22"}}
    with pytest.raises(SlipwayError, match=r"lose registry\.configs\.r\.test\.auth\.password in") as refusal:
        node.apply(cri=with_containerd(plugins=[login]))
    assert "hunter22" not in str(refusal.value)


@pytest.mark.parametrize(("version", "cni"), [("2.0.7", {"bin_dir": "/c"}), ("2.4.0", {"bin_dirs": ["/c"]})])
def test_the_cni_folder_has_the_key_of_the_containerd_to_come(node, version, cni):
    patch = {"path": [CRI, "cni"], "values": {"bin_dir": "/c"}}
    node.apply(files=[link("containerd", version)], cri=with_containerd(plugins=[patch]))
    assert settings_on(node)["plugins"][RUNTIME]["cni"] == cni


def test_an_edit_after_which_cri_is_silent_is_rolled_back(node, monkeypatch):
    def silent(socket, _timeout):
        raise SlipwayError(f"containerd serves no CRI at {socket}.")

    node.put(CONFIG, 'version = 2\n[grpc]\naddress = "/run/own.sock"')
    before = node.snapshot()
    monkeypatch.setattr(cri, "await_answer", silent)
    with pytest.raises(RolledBack, match=r"no CRI at /run/own\.sock"):
        node.apply(cri=SETTINGS)
    assert node.snapshot() == before


def test_a_lost_link_is_put_back_without_them(released):
    released.path("/usr/local/bin/kubelet").unlink()
    outcome = released.apply(files=[link("kubelet", "1.33.4")], units=[UNIT], cri=SETTINGS)
    assert outcome.files == ["/usr/local/bin/kubelet"]


@pytest.mark.parametrize("text", [LOGS, "version = 3", "["])
def test_a_file_that_was_never_imported_stops_no_upgrade_and_stays_unused_while_it_does_harm(released, text):
    released.put(DROP_IN, text)
    upgraded = {"files": [link("kubelet", "1.34.3")], "units": [UNIT], "cri": with_containerd(sandboxImage="pause")}
    assert f"not imported yet, because of {DROP_IN}" in released.apply(**upgraded).warnings[0]
    assert "imports" not in settings_on(released)
    assert not released.apply(**upgraded).changed


def test_a_killed_apply_still_imports_its_drop_in(released, monkeypatch):
    def write(self, path, entry, original=Disk.write):
        if path == CONFIG:
            raise KeyboardInterrupt
        original(self, path, entry)

    files = [link("kubelet", "1.33.4"), file(DROP_IN, METRICS)]
    with monkeypatch.context() as killing:
        killing.setattr(Disk, "write", write)
        with pytest.raises(KeyboardInterrupt):
            released.apply(files=files, units=[UNIT], cri=SETTINGS)
    released.apply(files=files, units=[UNIT], cri=SETTINGS)
    assert "imports" in settings_on(released)


@pytest.mark.parametrize("text", [LOGS, "["])
def test_a_lost_configuration_is_put_back_beside_anothers_drop_in(node, text):
    node.apply(cri=SETTINGS)
    node.put(DROP_IN, text)
    node.path(CONFIG).unlink()
    outcome = node.apply(cri=SETTINGS)
    assert (outcome.files, DROP_IN in outcome.warnings[0]) == ([CONFIG], True)


@pytest.mark.parametrize(("entry", "cause"), [("*", "conf.d: is named by"), ("", "is no file"), ("\\u0000", "no path")])
def test_an_import_that_is_no_file_is_named(node, entry, cause):
    node.put(DROP_IN, METRICS)
    node.put(CONFIG, f'version = 2\nimports = ["{entry}"]')
    with pytest.raises(SlipwayError, match=cause):
        node.apply(cri=SETTINGS)


def test_a_file_of_version_3_shows_that_imports_are_merged():
    drop_in = f'version = 3\n[plugins."{RUNTIME}"]\nenable_cdi = true'
    assert DROP_IN in render(merged([file(CONFIG, "version = 3"), file(DROP_IN, drop_in)]), "bash")


@pytest.mark.parametrize(
    ("files", "patches", "synced"),
    [
        ([], [], True),
        ([file("/opt/containerd/image-verifier/bin/check", "#!/bin/sh")], [], False),
        ([], [{"path": ["io.containerd.transfer.v1.local"], "values": {"max_concurrent_downloads": 9}}], None),
        ([], [{"path": [CRI], "values": {"image_pull_with_sync_fs": False}}], False),
    ],
)
def test_pulls_are_synced_unless_that_would_bypass_what_the_user_set_up(node, files, patches, synced):
    node.apply(files=[link("containerd", "2.1.4"), *files], cri=with_containerd(plugins=patches))
    assert settings_on(node)["plugins"]["io.containerd.cri.v1.images"].get("image_pull_with_sync_fs") is synced
