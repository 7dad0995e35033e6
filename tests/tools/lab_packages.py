"""Packages of the tests' own, in an apt repository on the lab's mirror."""

from __future__ import annotations

import hashlib
import subprocess
import tempfile
from collections.abc import Mapping
from email.utils import formatdate
from pathlib import Path

from lab_client import LAB, lab

SOURCE = "deb [trusted=yes] http://10.77.0.1/extra ./"
# As in upstream's packages, the kubelet has a bare unit, and kubeadm a drop-in with the real command.
_UNITS = {
    "kubelet": {
        "usr/lib/systemd/system/kubelet.service": """[Service]
ExecStart=/usr/bin/kubelet
Restart=always
RestartSec=2
[Install]
WantedBy=multi-user.target
"""
    },
    "kubeadm": {
        "usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf": """[Service]
Environment="CONFIG=--config=/var/lib/kubelet/config.yaml"
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=/usr/bin/kubelet $CONFIG --kubeconfig=/etc/kubernetes/kubelet.conf \\
  --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
"""
    },
}


def publish_package(
    name: str, version: str, files: Mapping[str, str | bytes] | None = None, folder: str = "extra"
) -> None:
    """`files` are by path, such as `boot/vmlinuz-9` or `DEBIAN/postinst`. The version replaces any other."""
    repository = Path(lab("mirror-dir")) / folder
    repository.mkdir(parents=True, exist_ok=True)
    control = f"Package: {name}\nVersion: {version}\nArchitecture: all\nMaintainer: lab\nDescription: test\n"
    with tempfile.TemporaryDirectory() as tree:
        Path(tree).chmod(0o755)
        for path, text in {"DEBIAN/control": control, **(files or {})}.items():
            Path(tree, path).parent.mkdir(0o755, parents=True, exist_ok=True)
            Path(tree, path).write_bytes(text if isinstance(text, bytes) else text.encode())
            Path(tree, path).chmod(0o755)
        subprocess.run(
            ["dpkg-deb", "-Znone", "--build", tree, repository / f"{name}.deb"], check=True, capture_output=True
        )
    data = (repository / f"{name}.deb").read_bytes()
    stanza = f"{control}Filename: ./{name}.deb\nSize: {len(data)}\nSHA256: {hashlib.sha256(data).hexdigest()}\n"
    (repository / f"{name}.stanza").write_text(stanza)
    index = "\n".join(path.read_text() for path in sorted(repository.glob("*.stanza"))).encode()
    (repository / "Packages").write_bytes(index)
    checksum = f"{hashlib.sha256(index).hexdigest()} {len(index)} Packages"
    (repository / "Release").write_text(f"Date: {formatdate(usegmt=True)}\nSHA256:\n {checksum}\n")


def publish_kubernetes(version: str) -> None:
    """As upstream does: one repository for each minor."""
    for name in ("kubeadm", "kubectl", "kubelet"):
        url = f"http://10.77.0.1/kubernetes/v{version}/bin/linux/amd64/{name}"
        script = f"import sys, urllib.request as r; sys.stdout.buffer.write(r.urlopen({url!r}).read())"
        files: dict[str, str | bytes] = {
            f"usr/bin/{name}": subprocess.check_output([LAB, "run", "--", "python3", "-c", script])
        }
        files.update(_UNITS.get(name, {}))
        publish_package(name, f"{version}-1.1", files, f"core:/stable:/v{version.rpartition('.')[0]}/deb")
