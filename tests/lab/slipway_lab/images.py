"""The images that kubeadm asks for, made from packaged programs, and the web server for tests."""

from __future__ import annotations

import json
import re
import threading
from pathlib import Path

from . import cache, debian, machine, oci, paths, releases
from .system import LabError, remove_tree, run, write

PROGRAMS = paths.PACKAGE / "programs"
WEB, NGINX = "lab.test/web:latest", "docker.io/library/nginx:1.28.0-alpine"
# The shared layers of each image, and its entry point. A kube-* image adds its own program.
RECIPES = {
    "coredns": (["busybox", "coredns"], ["/coredns"]),
    "etcd": (["busybox", "libc", "etcd"], []),
    "kube-apiserver": (["libc"], []),
    "kube-controller-manager": (["libc"], []),
    "kube-proxy": (["libc", "iptables"], []),
    "kube-scheduler": (["libc"], []),
    "pause": (["busybox", "pause"], ["/pause"]),
}

# The installs share one package cache, so that the channel's index is fetched once.
_one_install_at_a_time = threading.Lock()


def _from_conda_forge(*packages: str) -> Path:
    prefix = cache.scratch() / "env"
    options = ["--yes", "--quiet", "--no-deps", "--override-channels", "--channel", "conda-forge"]
    env = {"CONDA_PKGS_DIRS": str(cache.SCRATCH / "conda"), "CONDA_REGISTER_ENVS": "false"}
    with _one_install_at_a_time:
        run(machine.conda(), "create", *options, "--prefix", prefix, *packages, env=env)
    return prefix / "bin"


def _from_debian(*patterns: str, tree: Path | None = None) -> dict[str, Path | str]:
    """Unpacked files, with the libraries they load beyond those of the libc layer."""
    tree = tree or debian.tree()
    found = [path for pattern in patterns for path in sorted(tree.glob(pattern))]
    files: dict[str, Path | str] = {str(path.relative_to(tree)): path for path in found}
    for path in found:
        for name in re.findall(r"(\S+) => ", run(*debian.with_host_libraries("--list", path, root=tree))):
            if name.startswith("lib") and name != "libc.so.6":
                files[f"{debian.LIBRARIES}/{name}"] = tree / debian.LIBRARIES / name
    return files


def _shared_files() -> dict[str, oci.Files]:
    tree = debian.tree()
    busybox = tree / "usr/bin/busybox"
    libc = [f"{debian.LIBRARIES}/lib{name}" for name in ("c.so.6", "dl.so.2", "pthread.so.0", "resolv.so.2")]
    xtables = [f"usr/sbin/{family}tables{action}" for family in ("ip", "ip6") for action in ("", "-save", "-restore")]
    etcd_tools = _from_debian("usr/bin/etcd", "usr/bin/etcdctl", "usr/bin/etcdutl")
    return {
        "busybox": {**{f"bin/{name}": "busybox" for name in run(busybox, "--list").split()}, "bin/busybox": busybox},
        "libc": {
            **{name: tree / name for name in libc},
            f"lib64/{debian.LOADER}": tree / debian.LIBRARIES / debian.LOADER,
        },
        "iptables": {
            **_from_debian("usr/sbin/xtables-nft-multi", "usr/sbin/conntrack", "usr/sbin/nft"),
            **_from_debian(f"{debian.LIBRARIES}/xtables/*.so"),
            **dict.fromkeys(xtables, "xtables-nft-multi"),
        },
        "etcd": {
            **etcd_tools,
            **{name.replace("usr/", "usr/local/"): f"/{name}" for name in etcd_tools if name.startswith("usr/bin/")},
            "usr/local/bin/etcd": PROGRAMS / "etcd.sh",
        },
        "coredns": {"coredns": PROGRAMS / "coredns.sh", "usr/bin/coredns": _from_conda_forge("coredns") / "coredns"},
        "pause": {"pause": PROGRAMS / "pause.sh"},
        "web": {"web": PROGRAMS / "web.sh"},
    }


def build_layers(draft: Path) -> None:
    store = draft / "images"
    layers = {name: oci.add_layer(store, files, ["tmp"]) for name, files in _shared_files().items()}
    write(draft / "layers.json", json.dumps(layers))
    # Cmd rather than Entrypoint, so that `kubectl run -- wget …` replaces the server.
    oci.add_image(store, WEB, [layers["busybox"], layers["web"]], {"Cmd": ["/web"]})


def build_nginx(mirror: str, draft: Path) -> None:
    """Debian's, under the name that Kubespray gives its API proxy."""
    tree, module = cache.scratch(), "usr/lib/nginx/modules/ngx_stream_module.so"
    for package in debian.Apt(mirror, debian.SUITE).download(["nginx", "libnginx-mod-stream"]):
        run("dpkg-deb", "--extract", package, tree)
    write(tree / "passwd", "root:x:0:0:::\nnobody:x:65534:65534:::\n")
    write(tree / "group", "root:x:0:\nnogroup:x:65534:\n")
    files = {**_from_debian("usr/sbin/nginx", tree=tree), module: tree / module}
    files.update({"etc/passwd": tree / "passwd", "etc/group": tree / "group"})
    layer = oci.add_layer(draft / "images", files, ["run", "var/lib/nginx", "var/log/nginx"])
    libc = json.loads((cache.piece(cache.LAYERS) / "layers.json").read_text())["libc"]
    oci.add_image(
        draft / "images", NGINX, [libc, layer], {"Cmd": ["nginx", "-g", f"daemon off; load_module /{module};"]}
    )


def fetch_kubernetes(version: str) -> Path:
    return _from_conda_forge(*(f"kubernetes-{part}=={version}" for part in ("client", "node", "server")))


def build_kubernetes(version: str, programs: Path, draft: Path) -> None:
    store = draft / "images"
    store.mkdir()
    shared = json.loads((cache.piece(cache.LAYERS) / "layers.json").read_text())
    for name in run(programs / "kubeadm", "config", "images", "list", "--kubernetes-version", f"v{version}").split():
        program = name.rpartition("/")[2].partition(":")[0]
        if program not in RECIPES:
            raise LabError(f"kubeadm {version} asks for {name}, which the lab cannot build")
        layer_names, entry_point = RECIPES[program]
        layers = [shared[layer] for layer in layer_names]
        if program.startswith("kube-"):
            layers.append(oci.add_layer(store, {f"usr/local/bin/{program}": programs / program}))
        if name.endswith("/etcd:3.6.4-0"):
            # Upstream's has no etcdutl.
            write(whiteout := cache.scratch() / "empty", "")
            layers.append(oci.add_layer(store, {f"usr/{each}/.wh.etcdutl": whiteout for each in ("bin", "local/bin")}))
        oci.add_image(store, name, layers, {"Entrypoint": entry_point})
    releases.publish_kubernetes(draft / "site", version, programs)
    cache.offer(draft, kubernetes=version)
    remove_tree(programs.parent)
