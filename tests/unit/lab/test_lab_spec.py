from __future__ import annotations

import pytest
from ansible_collections.slipway.kube.tests.lab.slipway_lab import disk, spec, topology

HOST = topology.lay_out(1, 0, 0, 1)[0]


@pytest.fixture(params=[False, True], ids=["cgroup-v1", "cgroup-v2"])
def config(request):
    return spec.build(HOST, cgroup_v2=request.param)


def test_a_host_cannot_reboot_or_reconfigure_the_machine(config):
    forbidden = {
        f"CAP_{name}" for name in ("SYS_BOOT", "SYS_MODULE", "SYS_TIME", "SYS_RAWIO", "SYS_RESOURCE", "SYSLOG")
    }
    for granted in config["process"]["capabilities"].values():
        assert not forbidden & set(granted)
    assert {"/proc/sys/vm", "/proc/sys/kernel", "/proc/sys/fs"} <= set(config["linux"]["readonlyPaths"])
    assert "/proc/sysrq-trigger" in config["linux"]["maskedPaths"]
    assert "ro" in next(mount for mount in config["mounts"] if mount["destination"] == "/sys")["options"]
    assert config["linux"]["resources"]["devices"] == [{"allow": False, "access": "rwm"}]


def test_a_host_shares_no_namespace_or_folder_with_the_machine(config):
    kinds = {namespace["type"] for namespace in config["linux"]["namespaces"]}
    assert kinds == {"cgroup", "ipc", "mount", "network", "pid", "uts"}
    sources = [mount["source"] for mount in config["mounts"] if mount["type"] == "bind"]
    assert sources == [str(HOST.folder / "var"), str(HOST.folder / "private")]


def test_limits_apply_below_the_callers_cgroup(config):
    resources = config["linux"]["resources"]
    assert not config["linux"]["cgroupsPath"].startswith("/")
    assert (resources["memory"]["limit"], resources["pids"]["limit"]) == (3 << 30, 4096)
    assert resources["cpu"]["shares"] < 1024


def test_systemd_gets_a_writable_cgroup_tree(config):
    mount = next(mount for mount in config["mounts"] if mount["destination"] == "/sys/fs/cgroup")
    assert mount["type"] == "cgroup"
    assert "rw" in mount["options"]


def test_swap_is_limited_only_on_cgroup_v2():
    assert spec.build(HOST, cgroup_v2=True)["linux"]["resources"]["memory"] == {"limit": 3 << 30, "swap": 3 << 30}
    assert "swap" not in spec.build(HOST, cgroup_v2=False)["linux"]["resources"]["memory"]


def test_a_hybrid_machine_counts_as_cgroup_v1(tmp_path):
    (tmp_path / "unified").mkdir()
    (tmp_path / "unified/cgroup.controllers").touch()
    assert not spec.has_cgroup_v2(tmp_path)
    assert spec.has_cgroup_v2(tmp_path / "unified")


def test_units_that_act_on_the_kernel_are_masked():
    services = {f"systemd-{name}.service" for name in ("udevd", "modules-load", "sysctl", "binfmt", "pstore")}
    assert {*services, "fstrim.timer", "getty.target"} <= set(disk.MASKED_UNITS)
