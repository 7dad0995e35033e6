"""Each edit of containerd's configuration, judged by what containerd 1.7 and 2.x then load. It needs no lab."""

import time

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._node.os import cri
from ansible_collections.slipway.kube.plugins.module_utils._node.osc import apply, containerd_files
from ansible_collections.slipway.kube.plugins.module_utils._osc.containerd.plugins import (
    CRI,
    REGISTRY,
    RUNC_TYPE,
    RUNTIME,
    SANDBOX_IMAGE,
    Plugins,
    cgroup_driver_of,
)
from real_containerd import Containerd
from slipway_lab import cache

OLD, NEW = (1, 7), (2, 1)
MAIN, DROP_IN = "config.toml", "conf.d/50-own.toml"
SETTINGS = {
    "name": "containerd",
    "cgroupDriver": "systemd",
    "containerd": {"sandboxImage": "a.test/pause:1", "plugins": [{"path": [CRI, "cni"], "values": {"bin_dir": "/c"}}]},
}
LINE_SIZE, CONFIG_PATH = (CRI, "max_container_log_line_size"), (*REGISTRY, "config_path")
LOGS = f'[plugins."{CRI}"]\nmax_container_log_line_size = 65536\n'
LOGS_3 = f'version = 3\n[plugins."{RUNTIME}"]\nmax_container_log_line_size = 65536\n'
TLS = f'version = 2\n[plugins."{CRI}".registry.configs."r.test".tls]\nca_file = "/ca.pem"\n'
MIRRORS = f'version = 2\n[plugins."{CRI}".registry.mirrors."r.test"]\nendpoint = ["https://m.test"]\n'
NVIDIA = f"""\
version = 2
[plugins."{CRI}".containerd]
default_runtime_name = "nvidia"
[plugins."{CRI}".containerd.runtimes.nvidia]
runtime_type = "{RUNC_TYPE}"
"""
WHOLE = f"""\
version = 2
{LOGS}sandbox_image = "a.test/pause:1"
cni.bin_dir = "/c"
registry.config_path = "/etc/containerd/certs.d"
[plugins."{CRI}".containerd.runtimes.runc]
runtime_type = "{RUNC_TYPE}"
options.SystemdCgroup = true
"""
V2 = {MAIN: "version = 2"}
# The files, the releases that must refuse them, and a setting of theirs that must hold otherwise.
CASES = {
    "nothing": ({}, [], None),
    "Docker's file": ({MAIN: 'disabled_plugins = ["cri"]'}, [], None),
    "Docker's file with a version": ({MAIN: 'version = 2\ndisabled_plugins = ["cri"]'}, [], None),
    "another default runtime": ({MAIN: NVIDIA}, [], (cgroup_driver_of("nvidia"), True)),
    "a registry's tls": ({MAIN: TLS}, [NEW], ((*REGISTRY, "configs", "r.test", "tls", "ca_file"), "/ca.pem")),
    "mirrors": ({MAIN: MIRRORS}, [], ((*REGISTRY, "mirrors", "r.test", "endpoint"), ["https://m.test"])),
    "an import with one setting": (
        {MAIN: 'version = 2\nimports = ["own/*.toml"]', "own/a.toml": f"version = 2\n{LOGS}"},
        [OLD],
        (LINE_SIZE, 65536),
    ),
    "an import of an import": (
        {**V2, DROP_IN: 'version = 2\nimports = ["../a.toml"]', "a.toml": f"version = 2\n{LOGS}"},
        [OLD],
        (LINE_SIZE, 65536),
    ),
    "a drop-in without CRI": ({DROP_IN: "version = 2\n[metrics]\ngrpc_histogram = true"}, [], None),
    "a drop-in without a version": ({**V2, DROP_IN: LOGS}, [OLD], (LINE_SIZE, 65536)),
    "a drop-in that repeats everything": ({**V2, DROP_IN: WHOLE}, [], (LINE_SIZE, 65536)),
    "a drop-in that turns the driver off": ({**V2, DROP_IN: WHOLE.replace("true", "false")}, [OLD, NEW], None),
    "a drop-in with a default runtime": ({**V2, DROP_IN: NVIDIA}, [OLD, NEW], None),
    "a hidden drop-in": ({**V2, "conf.d/.own.toml": f"version = 2\n{LOGS}"}, [OLD], (LINE_SIZE, 65536)),
    "a drop-in that turns CRI off": ({DROP_IN: f'version = 2\ndisabled_plugins = ["{CRI}"]'}, [OLD, NEW], None),
    "a drop-in with bin_dir": ({DROP_IN: f'{LOGS_3}cni.bin_dir = "/d"'}, [OLD, NEW], None),
    "a drop-in with mirrors": ({**V2, DROP_IN: MIRRORS}, [OLD, NEW], None),
    "a drop-in of a later version": ({**V2, DROP_IN: LOGS_3}, [OLD, NEW], None),
    "a drop-in of the same, later version": ({DROP_IN: LOGS_3}, [OLD], (LINE_SIZE, 65536)),
    "a drop-in of an earlier version": ({DROP_IN: MIRRORS.replace("mirrors", "headers")}, [OLD, NEW], None),
}


@pytest.fixture(scope="module", params=[(OLD, cache.RUNTIME), (NEW, cache.CONTAINERD_2)], ids=["1.7", "2.x"])
def installed(request, tmp_path_factory):
    release, piece = request.param
    try:
        return release, Containerd(piece, tmp_path_factory.mktemp("containerd"))
    except StopIteration:
        pytest.skip("the lab could not fetch containerd 2")


def serves_cri(containerd, root):
    with containerd.running(root) as socket:
        for _attempt in range(10):
            try:
                if cri.answers(socket, 5):
                    return True
            except OSError:
                return False
            time.sleep(0.1)
    return False


def is_right(containerd, root, own):
    if not serves_cri(containerd, root):
        return False
    plugins = Plugins(containerd.loads(root))
    default = plugins.get((CRI, "containerd", "default_runtime_name"))
    older = plugins.get((*REGISTRY, "mirrors")) or plugins.registries_with_tls()
    return (
        plugins.get(cgroup_driver_of(default)) is True
        and plugins.get(SANDBOX_IMAGE) == "a.test/pause:1"
        and "/c" in (plugins.get((CRI, "cni", "bin_dir")), *(plugins.get((CRI, "cni", "bin_dirs")) or ()))
        and bool(older or plugins.get(CONFIG_PATH) == "/etc/containerd/certs.d")
        and (not own or plugins.get(own[0]) == own[1])
    )


@pytest.mark.parametrize("case", CASES)
def test_an_edit_works_or_is_refused_with_reason(installed, case, tmp_path, monkeypatch):
    (release, containerd), (files, refusing, own) = installed, CASES[case]
    monkeypatch.setattr(containerd_files, "release_of", lambda *_: release)
    for name, text in files.items():
        (path := tmp_path / "etc/containerd" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    document = {"spec": {"criConfig": SETTINGS}}
    if release in refusing:
        with pytest.raises(SlipwayError, match="/etc/containerd/"):
            apply.apply(document, str(tmp_path))
        assert {
            str(path.relative_to(tmp_path / "etc/containerd")): path.read_text() for path in tmp_path.rglob("*.toml")
        } == files
        # containerd must prove the refusal right.
        monkeypatch.setattr(containerd_files, "refuse", lambda *_: None)
    apply.apply(document, str(tmp_path))
    assert is_right(containerd, tmp_path, own) == (release not in refusing)
    assert not apply.apply(document, str(tmp_path)).changed
