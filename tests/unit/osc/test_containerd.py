from __future__ import annotations

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._osc import toml
from ansible_collections.slipway.kube.plugins.module_utils._osc.containerd import config as containerd
from ansible_collections.slipway.kube.plugins.module_utils._osc.containerd.plugins import CRI, IMAGES, RUNTIME

PATCHES = [
    {"path": [CRI], "values": {"restrict_oom_score_adj": True, "stream_server_port": "0"}},
    {"path": [CRI], "values": '{"containerd": {"snapshotter": "native"}}'},
    {"path": [CRI, "containerd", "runtimes", "runc"], "values": {"options": {"BinaryName": "crun"}}},
    {"path": [CRI, "cni"], "values": {"bin_dir": "/opt/cni/bin"}},
]
RUNC = {"runtime_type": "io.containerd.runc.v2", "options": {"SystemdCgroup": True, "BinaryName": "crun"}}
REGISTRY = {"config_path": "/etc/containerd/certs.d"}
FULL = {"cgroupDriver": "systemd", "containerd": {"sandboxImage": "pause", "plugins": PATCHES}}


def edit(base="", cri=None, native=2):
    return toml.loads(
        containerd.edit(base.encode(), FULL if cri is None else cri, {2: (1, 7), 3: (2, 0)}[native]).data.decode()
    )


def patched(base, *patches):
    return edit(base, {"containerd": {"plugins": list(patches)}})["plugins"]


def test_version_2():
    assert edit()["plugins"] == {
        CRI: {
            "sandbox_image": "pause",
            "image_pull_with_sync_fs": True,
            "restrict_oom_score_adj": True,
            "stream_server_port": "0",
            "containerd": {"snapshotter": "native", "runtimes": {"runc": RUNC}},
            "cni": {"bin_dir": "/opt/cni/bin"},
            "registry": REGISTRY,
        }
    }


def test_version_3():
    assert edit(native=3)["plugins"] == {
        CRI: {"stream_server_port": "0"},
        IMAGES: {
            "pinned_images": {"sandbox": "pause"},
            "snapshotter": "native",
            "registry": REGISTRY,
            "image_pull_with_sync_fs": True,
        },
        RUNTIME: {
            "restrict_oom_score_adj": True,
            "containerd": {"runtimes": {"runc": RUNC}},
            "cni": {"bin_dir": "/opt/cni/bin"},
        },
    }


def test_version_3_patches_work_on_version_2():
    patches = [{"path": [name], "values": values} for name, values in edit(native=3)["plugins"].items()]
    assert patched("version = 2", *patches) == edit()["plugins"]


def test_the_files_version_wins():
    assert edit("version = 2", native=3)["version"] == 2
    assert edit("version = 3", native=2)["version"] == 3


@pytest.mark.parametrize("native", [2, 3])
def test_dockers_file_gets_cri_back(native):
    config = edit('disabled_plugins = ["cri", "zfs"]', native=native)
    assert (config["version"], config["disabled_plugins"]) == (native, ["io.containerd.snapshotter.v1.zfs"])


def test_version_1_settings_are_kept():
    config = edit("[plugins.cri]\nenable_selinux = true", native=3)
    assert (config["version"], config["plugins"][CRI]["enable_selinux"]) == (2, True)


def test_a_file_that_is_right_keeps_its_comments():
    base = b"# Mine\n" + containerd.edit(b"", FULL, (2, 0)).data
    assert containerd.edit(base, FULL, (2, 0)).data == base


def test_remove_follows_a_table_to_all_its_homes():
    base = containerd.edit(b"", FULL, (2, 0)).data.decode()
    plugins = patched(base, {"op": "remove", "path": [CRI, "containerd"]}, {"op": "remove", "path": ["no", "such"]})
    assert "containerd" not in plugins[RUNTIME]
    assert "snapshotter" not in plugins[IMAGES]


def test_another_runtime_keeps_runc():
    plugins = patched("", {"path": [CRI, "containerd", "runtimes", "kata"], "values": {"runtime_type": "kata"}})
    assert plugins[CRI]["containerd"]["runtimes"]["runc"] == {"runtime_type": "io.containerd.runc.v2"}


def test_bin_dir_replaces_bin_dirs():
    plugins = patched(f'version = 3\n[plugins."{RUNTIME}".cni]\nbin_dirs = ["/usr/lib/cni"]', PATCHES[-1])
    assert plugins[RUNTIME]["cni"] == {"bin_dir": "/opt/cni/bin"}


def test_old_style_mirrors_are_kept_until_registries_need_their_place():
    base = f'version = 2\n[plugins."{CRI}".registry.mirrors."docker.io"]\nendpoint = ["https://a.test"]'
    assert "config_path" not in edit(base)["plugins"][CRI]["registry"]
    with pytest.raises(SlipwayError, match="cannot use both"):
        edit(base, {"containerd": {"registries": [{"upstream": "docker.io"}]}})


@pytest.mark.parametrize(
    ("base", "message"),
    [
        ("version = 2\n[", "line 2"),
        ("version = 9", "version 9"),
        ("[plugins.other]", "version 1 name"),
        ("plugins = 1", "plugins"),
        ("disabled_plugins = [1]", "disabled_plugins"),
        (f'version = 2\n[plugins."{CRI}"]\ncni = 1', "cni is not a table"),
    ],
)
def test_a_file_that_cannot_be_edited_is_named(base, message):
    with pytest.raises(SlipwayError, match=f"config.toml: .*{message}"):
        edit(base)


def test_hosts_keep_their_order():
    hosts = [{"url": "https://z.test", "caCerts": ["/ca"], "overridePath": True}, {"url": "http://a.test"}]
    registry = {"upstream": "docker.io", "server": "https://s.test", "hosts": hosts}
    [(path, text)] = containerd.hosts_files({"containerd": {"registries": [registry]}})
    assert path == "/etc/containerd/certs.d/docker.io/hosts.toml"
    assert text.splitlines()[1:] == [
        'server = "https://s.test"',
        "",
        '[host."https://z.test"]',
        'capabilities = ["pull", "resolve"]',
        'ca = ["/ca"]',
        "override_path = true",
        "",
        '[host."http://a.test"]',
        'capabilities = ["pull", "resolve"]',
    ]
