"""Private to slipway.kube. The files of an adopted cluster that no variable describes, since they may hold secrets."""

from __future__ import annotations

import base64
import contextlib
import glob
import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ..._model.adoption import HOSTS_OWN
from ..._model.places import PKI, RECORD
from ..._nodespec.hardening import KEY_FILE
from ..._system.files import read_record, remove, write_atomically, write_record
from ..control_plane import manifests

# By path, the mode and the content in base64.
Files = Mapping[str, tuple[int, str]]
THROUGH_REJOIN = "/var/lib/slipway/before-rejoin.json"
_MAX_BYTES = 2**20


def _read(paths: Iterable[str], certificates: str) -> Files:
    own = (path for path in paths if os.path.isfile(path) and not manifests.is_kubeadms(path, certificates))
    small = (path for path in own if os.path.getsize(path) <= _MAX_BYTES)
    return {
        path: (stat.S_IMODE(os.stat(path).st_mode), base64.b64encode(Path(path).read_bytes()).decode())
        for path in small
    }


def offer(patches: str | None) -> Files:
    """What the control plane here needs, beyond what kubeadm makes or shares."""
    folder = glob.glob(f"{glob.escape(patches)}/*") if patches else []
    shared = (path for path in folder if HOSTS_OWN not in os.path.basename(path))
    return _read([*manifests.named_files(), *shared], manifests.certificate_folder())


def accept(files: Files) -> bool:
    """A file that is there stays, since the inventory may have put it there."""
    manifests.link_certificates(read_record(RECORD).get("certificates", PKI))
    lacking = [path for path in files if not os.path.lexists(path)]
    for path in lacking:
        write_atomically(path, base64.b64decode(files[path][1]), files[path][0])
    return bool(lacking)


@contextlib.contextmanager
def kept_through_rejoin() -> Iterator[None]:
    """An adopted node's static pods and pod network have nobody to put them back. Nor has the encryption key."""
    if "adopted" in (record := read_record(RECORD)) and not os.path.exists(THROUGH_REJOIN):
        folder = record.get("certificates", PKI)
        found = (str(path) for top in ("/etc/kubernetes", "/etc/cni/net.d") for path in Path(top).rglob("*"))
        erased = f"{folder}/", f"{PKI}/", "/etc/kubernetes/tmp/", "/etc/kubernetes/kubelet.conf"
        write_record(THROUGH_REJOIN, {"files": _read((path for path in found if not path.startswith(erased)), folder)})
    elif os.path.exists(KEY_FILE) and not os.path.exists(THROUGH_REJOIN):
        write_record(THROUGH_REJOIN, {"files": _read([KEY_FILE], PKI)})
    yield
    if saved := read_record(THROUGH_REJOIN):
        accept(saved["files"])
        remove(THROUGH_REJOIN)
