from __future__ import annotations

import errno
import fcntl
import itertools
import json
import os
import shutil
import socket
import threading

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import RolledBack, SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._node import systemd
from ansible_collections.slipway.kube.plugins.module_utils._node.osc import disk
from ansible_collections.slipway.kube.plugins.module_utils._node.osc.apply import remove_all
from ansible_collections.slipway.kube.plugins.module_utils._system import files as host_files

STATE = "/var/lib/slipway/osc/node.json"
CONFIG = "/etc/containerd/config.toml"


def file(path, data="text", **fields):
    return {"path": path, "content": {"inline": {"data": data}}, **fields}


def link(path, target):
    return {"path": path, "content": {"symlink": {"target": target}}}


def unit(name, body="", **fields):
    return {"name": f"{name}.service", "content": f"[Service]\n{body}\n[Install]\n", **fields}


def reader(name, path):
    return unit(name, f"EnvironmentFile={path}", filePaths=[path])


def drop_in(name, text="[Service]", **fields):
    return {"name": f"{name}.service", "dropIns": [{"name": "ours.conf", "content": text}], **fields}


def test_files_get_their_modes_whatever_the_umask(host):
    umask = os.umask(0o077)
    try:
        host.apply(files=[file("/a/plain"), file("/a/suid", permissions=0o4755), file("/a/text", permissions="0644")])
    finally:
        os.umask(umask)
    modes = {path: mode for path, (_data, mode) in host.tree().items()}
    assert [modes[path] for path in ("a", "a/plain", "a/suid", "a/text")] == [0o755, 0o600, 0o4755, 0o644]
    assert modes[STATE[1:]] == 0o600
    assert json.loads(host.path(STATE).read_text())["format"] == 1


def test_check_mode_predicts_the_apply_and_writes_nothing(host):
    wanted = {"files": [file("/etc/a")], "units": [unit("kubelet"), unit("containerd")], "cri": {"containerd": {}}}
    before = host.snapshot()
    predicted = host.apply(**wanted, check=True)
    assert (host.snapshot(), host.calls) == (before, [])
    assert host.apply(**wanted) == predicted
    assert not host.apply(**wanted, check=True).changed


def test_a_second_apply_writes_nothing(host, monkeypatch):
    wanted = {"files": [file("/etc/a"), link("/bin/b", "/opt/b")], "units": [reader("a", "/etc/a")]}
    host.apply(**wanted)
    monkeypatch.delattr(os, "replace")
    assert not host.apply(**wanted).changed
    assert host.calls == []


def test_drift_is_repaired(host):
    wanted = {"files": [file("/etc/a"), file("/etc/b")], "units": [reader("a", "/etc/a"), unit("b"), unit("c")]}
    host.apply(**wanted)
    good = host.snapshot()
    host.put("/etc/a", "edited", 0o600)
    host.path("/etc/b").chmod(0o666)
    del host.running["b.service"]
    host.enabled.remove("c.service")
    outcome = host.apply(**wanted)
    assert (outcome.files, outcome.restarted) == (["/etc/a", "/etc/b"], ["a.service", "b.service"])
    assert "mode 0666" in outcome.diff[1]["before"]
    assert host.snapshot() == good


def test_containerd_restarts_first_and_the_kubelet_last(host):
    host.apply(units=[unit(name) for name in ("kubelet", "z", "containerd", "a")])
    assert host.calls[-3:] == ["restart containerd.service", "restart a.service z.service", "restart kubelet.service"]
    host.apply()
    assert host.calls[:3] == ["stop kubelet.service", "stop z.service a.service", "stop containerd.service"]


def test_a_switched_link_restarts_only_its_unit(host):
    units = [unit("kubelet", filePaths=["/bin/kubelet"]), unit("other")]
    host.apply(files=[link("/bin/kubelet", "/opt/1")], units=units)
    assert host.apply(files=[link("/bin/kubelet", "/opt/2")], units=units).restarted == ["kubelet.service"]
    assert host.calls == ["restart kubelet.service"]
    assert os.readlink(host.path("/bin/kubelet")) == "/opt/2"


def test_a_templates_change_restarts_its_instances(host):
    host.install("a@1.service", running=True)
    assert host.apply(units=[unit("a@"), {"name": "a@1.service"}]).restarted == ["a@1.service"]


def test_a_unit_held_back_by_its_condition_is_no_failure_and_no_change(host):
    units = [unit("kubelet", "ConditionPathExists=/var/lib/kubelet/config.yaml")]
    for check in (True, False):
        assert host.apply(units=units, check=check).restarted == []
    for check in (True, False):
        assert not host.apply(units=units, check=check).changed
    host.put("/var/lib/kubelet/config.yaml", "")
    for check in (True, False):
        assert host.apply(units=units, check=check).restarted == ["kubelet.service"]


@pytest.mark.parametrize("body", ["Type=oneshot", "Type=oneshot\nRemainAfterExit=yes"])
def test_a_oneshot_runs_once_for_each_change(host, body):
    units = [{"name": "job.service", "content": body, "filePaths": ["/etc/a"]}]
    outcomes = [host.apply(files=[file("/etc/a", data)], units=units) for data in "112"]
    assert [(outcome.changed, len(outcome.restarted)) for outcome in outcomes] == [(True, 1), (False, 0), (True, 1)]


@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize("fields", [{}, {"enable": False}, {"command": "stop"}])
def test_a_distributions_unit_is_left_as_it_was_found(host, running, fields):
    host.install("vendor.service", running)
    host.put("/etc/systemd/system/vendor.service.d/theirs.conf", "theirs")
    if running:
        host.loaded.clear()
        host._start("vendor.service")
    before = host.snapshot()
    host.apply(units=[drop_in("vendor", "ours", **fields)])
    assert ("vendor.service" in host.running, "vendor.service" in host.enabled) == (not fields, "enable" not in fields)
    host.apply()
    assert host.snapshot() == before


def test_naming_a_running_unit_does_not_restart_it(host):
    host.install("vendor.service", running=True)
    assert not host.apply(units=[{"name": "vendor.service"}]).changed
    assert not host.apply().changed


def test_remove_all_returns_the_host_to_how_it_was(host):
    host.put("/etc/theirs", "theirs", 0o640)
    host.path("/etc/link").symlink_to("theirs")
    before = host.snapshot()
    for data in "12":
        files = [file("/etc/theirs", data), file("/etc/link", data), file("/opt/deep/er/file")]
        host.apply(files=files, units=[unit("a"), drop_in("a")], cri={"cgroupDriver": "systemd"})
    applied = host.snapshot()
    assert remove_all(str(host.root), check_mode=True)
    assert host.snapshot() == applied
    assert remove_all(str(host.root))
    assert host.snapshot() == before
    assert not remove_all(str(host.root))
    assert host.snapshot() == before


@pytest.mark.parametrize(("fault", "verdict"), [("FAILS", "did not start"), ("CRASHES", "did not stay up")])
def test_a_bad_unit_rolls_everything_back(host, fault, verdict):
    host.put("/etc/theirs", "theirs")
    host.apply(files=[file("/etc/a"), file("/etc/old")], units=[reader("a", "/etc/a"), unit("old")])
    before = host.snapshot()
    files = [file("/etc/a", fault), file("/etc/theirs"), file("/new/file")]
    with pytest.raises(RolledBack, match=rf"(?s)a.service {verdict}.*Its journal ends.*was rolled back"):
        host.apply(files=files, units=[reader("a", "/etc/a"), unit("new")])
    assert host.snapshot() == before


def test_a_rollback_spares_the_units_that_were_not_reached(host):
    host.apply(units=[unit("containerd"), unit("kubelet")])
    with pytest.raises(SlipwayError):
        host.apply(units=[unit("containerd", "FAILS"), unit("kubelet", "new")])
    assert "restart kubelet.service" not in host.calls


def test_a_missing_unit_passes_check_mode_and_fails_the_apply(host):
    before = host.snapshot()
    assert host.apply(units=[drop_in("absent")], check=True).restarted == ["absent.service"]
    with pytest.raises(RolledBack, match=r"(?s)absent.service.*install its package.*rolled back"):
        host.apply(units=[drop_in("absent")])
    assert host.snapshot() == before


def test_a_full_disk_rolls_back(host, monkeypatch):
    write = host_files.write_atomically

    def full(path, *rest):
        if path.endswith("/b"):
            raise OSError(errno.ENOSPC, "No space left on device", path)
        write(path, *rest)

    before = host.snapshot()
    monkeypatch.setattr(host_files, "write_atomically", full)
    with pytest.raises(RolledBack, match=r"(?s)/etc/b: No space.*was rolled back"):
        host.apply(files=[file("/etc/a"), file("/etc/b")])
    assert host.snapshot() == before


class Killed(BaseException):
    pass


FIRST = {"files": [file("/etc/a", "1"), file("/old/file")], "units": [reader("a", "/etc/a"), unit("old")]}
SECOND = {
    "files": [file("/etc/a", "2"), file("/etc/theirs"), link("/new/link", "x")],
    "units": [reader("a", "/etc/a"), unit("new"), drop_in("vendor")],
}
BROKEN = {**SECOND, "units": [*SECOND["units"], unit("bad", "FAILS")]}


@pytest.mark.parametrize("interrupted", [SECOND, BROKEN], ids=["applying", "rolling back"])
@pytest.mark.parametrize("following", [FIRST, SECOND, {}], ids=["earlier", "later", "nothing"])
def test_killed_at_any_point_the_next_apply_converges(new_host, monkeypatch, interrupted, following):
    def prepared():
        host = new_host()
        host.put("/etc/theirs", "theirs")
        host.install("vendor.service", running=True)
        host.apply(**FIRST)
        return host

    def mortal(function, lives):
        def call(*args, **kwargs):
            if next(lives) <= 0:
                raise Killed
            return function(*args, **kwargs)

        return call

    host = prepared()
    host.apply(**following)
    expected = host.snapshot()
    for point in itertools.count():
        host, lives = prepared(), itertools.count(point, -1)
        with monkeypatch.context() as patch, pytest.raises((Killed, SlipwayError, StopIteration)) as end:
            for owner, name in ((os, "replace"), (os, "rmdir"), (host_files, "_sync"), (systemd, "run")):
                patch.setattr(owner, name, mortal(getattr(owner, name), lives))
            host.apply(**interrupted)
            raise StopIteration
        host.apply(**following)
        assert host.snapshot() == expected, point
        if end.type is not Killed:
            break
    assert point > 20


def test_an_apply_waits_for_the_one_before_it(host):
    host.apply(files=[file("/a")])
    holder = os.open(host.path(STATE).parent, os.O_RDONLY)
    fcntl.flock(holder, fcntl.LOCK_EX)
    second = threading.Thread(target=host.apply, kwargs={"files": [file("/b")], "name": "other"})
    second.start()
    second.join(0.1)
    assert not host.path("/b").exists()
    shutil.rmtree(host.path(STATE).parent)
    os.close(holder)
    second.join()
    assert host.path("/b").exists()


def test_names_keep_apart(host):
    host.install("vendor.service", running=False)
    host.apply(files=[file("/b")], units=[{"name": "vendor.service"}], name="default")
    host.apply(files=[file("/a")], units=[drop_in("vendor")])
    with pytest.raises(SlipwayError, match=r"/a: belongs to the configuration named `node`.*slipway_os_configs"):
        host.apply(files=[file("/a")], name="default")
    assert host.apply(name="default").files == ["/b"]
    assert "vendor.service" in host.running


def test_secrets_stay_out_of_diffs_and_errors(host):
    def apply(text):
        secret = {"kind": "Secret", "metadata": {"name": "s"}, "stringData": {"k": text}}
        files = [{"path": "/etc/a", "content": {"secretRef": {"name": "s", "dataKey": "k"}}}]
        return host.apply(files=files, units=[reader("a", "/etc/a")], also=[secret])

    seen = [apply("TOKEN=hunter2"), apply("TOKEN=hunter3")]
    assert host.path("/etc/a").read_text() == "TOKEN=hunter3"
    with pytest.raises(SlipwayError) as error:
        apply("FAILS\nTOKEN=hunter4")
    seen += [error.value, host.path(STATE).read_text(), host.apply(check=True), host.apply(files=[file("/etc/a")])]
    assert "hunter" not in repr(seen)


def test_a_hosts_own_file_wins(host):
    here = socket.gethostname().upper()
    host.apply(files=[file("/a", "mine", hostName=here), file("/a", "all"), file("/b", hostName="elsewhere.invalid")])
    assert host.path("/a").read_text() == "mine"
    assert not host.path("/b").exists()


def test_containerd_restarts_for_its_config_but_not_for_a_registry(host):
    host.install("containerd.service", running=True)
    host.put(CONFIG, '# Theirs\nversion = 2\nroot = "/data"\n')
    before = host.snapshot()
    assert host.apply(cri={"containerd": {"sandboxImage": "pause"}}).restarted == ["containerd.service"]
    outcome = host.apply(cri={"containerd": {"sandboxImage": "pause", "registries": [{"upstream": "a.test"}]}})
    assert (outcome.files, outcome.restarted) == (["/etc/containerd/certs.d/a.test/hosts.toml"], [])
    host.apply(cri={"containerd": {}})
    assert "pause" not in host.path(CONFIG).read_text()
    assert "/data" in host.path(CONFIG).read_text()
    assert host.apply().restarted == ["containerd.service"]
    assert host.snapshot() == before


@pytest.mark.parametrize(("output", "version"), [("containerd/v2 v2.1.4 abc", 3), ("containerd.io 1.7.27 abc", 2)])
def test_the_linked_containerd_picks_the_config_version(host, output, version):
    wanted = {"files": [link("/usr/local/bin/containerd", str(host.path("/opt/c")))], "cri": {"containerd": {}}}
    assert "version = 2" in host.apply(**wanted, check=True).diff[0]["after"]
    host.put("/opt/c", f"#!/bin/sh\necho containerd {output}\n", 0o755)
    host.apply(**wanted)
    assert f"version = {version}" in host.path(CONFIG).read_text()


def test_another_root_leaves_systemd_alone(host, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(disk.Disk, "live", False)
        patch.delattr(systemd, "run")
        assert host.apply(units=[unit("a")]).restarted == []
        assert not host.apply(units=[unit("a")]).changed
    assert host.apply(units=[unit("a")]).restarted == ["a.service"]
    assert host.apply().stopped == ["a.service"]


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({"files": [file("/out/a")]}, "leads out of"),
        ({"files": [file("/var")]}, "record of applied"),
        ({"files": [file("/usr")]}, "is a folder"),
        ({"files": [link("/a", "/tmp"), file("/a/b")]}, "lies below /a"),
        ({"files": [file("/lib/a"), file("/usr/lib/a")]}, "is the same file as /lib/a"),
        ({"files": [file("/etc/systemd/system/a.service")], "units": [unit("a")]}, "writes it too"),
        ({"files": [file("/etc/a.env")], "units": [reader("a", "/etc/a.evn")]}, "Did you mean /etc/a.env"),
        ({"files": [{"path": "/a", "content": {"secretRef": {"name": "s", "dataKey": "k"}}}]}, "Secret s is missing"),
        ({"name": "../x"}, "name: '../x' must be"),
    ],
)
def test_a_refusal_comes_before_any_write(host, wanted, message):
    host.path("/out").symlink_to(host.root.parent)
    host.path("/usr/lib").mkdir(parents=True)
    host.path("/lib").symlink_to("usr/lib")
    before = host.snapshot()
    with pytest.raises(SlipwayError, match=message):
        host.apply(**wanted)
    assert host.snapshot() == before


@pytest.mark.parametrize(("text", "message"), [("{", "damaged"), ("[]", "damaged"), ('{"format": 2}', "newer")])
def test_unreadable_state_is_named(host, text, message):
    host.put(STATE, text)
    with pytest.raises(SlipwayError, match=f"node.json: .*{message}"):
        host.apply()


def test_the_document_that_a_node_keeps_has_no_other_hosts_file_and_can_be_applied(host):
    theirs = {**file("/etc/theirs", "their secret"), "hostName": "another-host"}
    host.install("vendor.service", running=True)
    host.apply(files=[file("/a"), theirs], units=[{"name": "vendor.service", "filePaths": ["/a", "/etc/theirs"]}])
    kept = host.path(STATE).with_suffix(".document").read_text()
    assert "their secret" not in kept
    assert not host.apply(**json.loads(kept)["document"]["spec"]).changed
