"""Private to slipway.kube. Takes one control-plane host through a rotation. Each stage can be repeated."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Literal

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._kube import encryption
from ..._model.rotation import Stage
from ..._nodespec import hardening
from ..._osc.entry import Entry
from ..._system.files import read_record, read_text, remove, write_atomically, write_record
from ..._system.tls import certificates_in
from ..._system.waiting import await_none
from .. import kubeconfigs, systemd
from ..control_plane import control_plane, manifests, renewal
from ..osc import encryption_guard
from ..osc.disk import Disk
from ..osc.named_files import View
from . import trust
from .record import PATH

_SERVER, _MANAGER = "kube-apiserver", "kube-controller-manager"
# The controller manager signs with one certificate, and refuses a bundle (kubernetes/kubeadm#1350).
_SIGNER = "slipway-signer.crt"
_RESTARTED: Mapping[str, Mapping[int, Sequence[str]]] = {
    "encryption_key": dict.fromkeys((Stage.TRUSTING, Stage.SIGNING, Stage.DROPPED), (_SERVER,)),
    "service_account_key": {
        Stage.TRUSTING: (_SERVER,),
        Stage.SIGNING: (_SERVER, _MANAGER),
        Stage.DROPPED: (_SERVER, _MANAGER),
    },
    "ca": {
        Stage.TRUSTING: manifests.COMPONENTS,
        Stage.SIGNING: (_MANAGER,),
        # etcd reads its own certificates for each connection, but its CA only at its start.
        Stage.REISSUED: manifests.COMPONENTS[1:],
        Stage.DROPPED: manifests.COMPONENTS,
    },
}
_PLACES: Mapping[int, Literal["last", "first", "alone"]] = {Stage.TRUSTING: "last", Stage.DROPPED: "alone"}


def _path(name: str) -> str:
    return f"{manifests.certificate_folder()}/{name}"


def stage_keys(secrets: Mapping[str, str], kinds: Sequence[str], id: int) -> bool:
    """`secrets` has each new file by its name, and the `encryption_key`."""
    if read_record(PATH).get("begun"):
        raise SlipwayError("Another rotation has begun here. Run rotate again.")
    old = {name: read_text(_path(name)) for name in secrets if name != "encryption_key"}
    if missing := [_path(name) for name, text in old.items() if not text]:
        raise SlipwayError(f"{missing[0]} is missing, so it cannot be replaced.")
    record = {"id": id, "kinds": kinds, "stage": Stage.STAGED, "begun": Stage.STAGED, "old": old, "new": secrets}
    if "encryption_key" in kinds:
        [(path, text)] = _encryption_file(record, Stage.TRUSTING).items()
        if secrets["encryption_key"] not in text:
            raise SlipwayError(f"{path} has `identity` first for every resource, so no key is in use.")
    write_record(PATH, record)
    return True


def advance(stage: int, stored: Mapping[str, str], timeout: float) -> bool:
    record = read_record(PATH)
    if not record or record["stage"] not in (stage - 1, stage, *[Stage.SIGNING] * ("ca" not in record["kinds"])):
        raise SlipwayError("The rotation is not where the plan saw it. Run rotate again.")
    kinds = record["kinds"]
    files = {**_key_files(record, stage), **(_encryption_file(record, stage) if "encryption_key" in kinds else {})}
    if stage == Stage.REISSUED and record["begun"] != stage:
        record["issued"] = {path: text for path in renewal.reissued_files() if (text := read_text(path))}
    write_record(PATH, {**record, "begun": stage})
    if "ca" in kinds and stage < Stage.DROPPED:
        _sign_with(record["new" if stage >= Stage.SIGNING else "old"]["ca.crt"])
    # kubeadm may have been cut short, and it takes each certificate's names from the one before.
    for path, text in {**(record["issued"] if stage == Stage.REISSUED else {}), **files}.items():
        write_atomically(path, text.encode(), 0o644 if path.endswith(".crt") else 0o600)
    if "ca" in kinds:
        if stage == Stage.REISSUED:
            renewal.reissue(stored)
        trust.embed(
            files[_path("ca.crt")], kubeconfigs.KUBELET, *(f"/etc/kubernetes/{name}" for name in renewal.KUBECONFIGS)
        )
        if stage == Stage.DROPPED:
            _point_signing_flag(_SIGNER, "ca.crt")
    _restart({name for kind in kinds for name in _RESTARTED[kind].get(stage, ())}, timeout)
    write_record(PATH, {**record, "begun": stage, "stage": stage})
    return True


def _key_files(record: Json, stage: int) -> dict[str, str]:
    """In a bundle, kubeadm takes the first certificate for the one of the key beside it."""
    files = {}
    for name, old in record["old"].items():
        first, second = (record["new"][name], old) if stage >= Stage.SIGNING else (old, record["new"][name])
        alone = name.endswith(".key") or stage == Stage.DROPPED
        files[_path(name)] = first if alone else f"{first.rstrip()}\n{second}"
    return files


def _encryption_file(record: Json, stage: int) -> dict[str, str]:
    """Refused if etcd has anything that the API server could then not read."""
    now = View(Disk("/"))
    path, keys = encryption_guard.file_in(now), encryption_guard.keys_in(now)
    if not path or not keys:
        raise SlipwayError("The API server has no EncryptionConfiguration that can be read.")
    if any(key.name.startswith("kms:") for each in keys.values() for key in each):
        raise SlipwayError(f"{path} names a KMS provider, whose keys are rotated in the KMS.")
    key = {"name": f"slipway-{record['id']}", "secret": record["new"]["encryption_key"]}
    changed = encryption.with_key(
        encryption_guard.parse(now.text(path)), key, _PLACES.get(stage, "first"), path == hardening.KEY_FILE
    )
    text = json.dumps(changed, indent=2) + "\n"
    if problems := encryption_guard.problems(now, now.after({path: Entry(text.encode())})):
        raise SlipwayError("\n".join(problems))
    return {path: text}


def _sign_with(certificate: str) -> None:
    write_atomically(_path(_SIGNER), certificate.encode(), 0o644)
    _point_signing_flag("ca.crt", _SIGNER)


def _point_signing_flag(old: str, new: str) -> None:
    text, flag = manifests.text_of(_MANAGER) or "", "--cluster-signing-cert-file="
    if flag + _path(old) in text:
        write_atomically(
            manifests.path_of(_MANAGER), text.replace(flag + _path(old), flag + _path(new)).encode(), 0o600
        )


def _restart(components: set[str], timeout: float) -> None:
    """etcd goes last, or the API server could not end its requests."""
    control_plane.terminate(components - {"etcd"}, patience=30)
    control_plane.terminate(components & {"etcd"}, patience=30)
    # A new kubelet has read its CAs, and forgotten how long it meant to wait before it starts a container again.
    systemd.systemctl("restart", "kubelet.service")
    await_none(
        lambda: control_plane.faults(None, new_kubelet=False), timeout, "The control plane is not healthy", steady=2
    )
    await_none(control_plane.certificate_faults, timeout, "The new certificates are not served")


def forget() -> bool:
    remove(_path(_SIGNER))
    remove(PATH)
    return True


def start_over() -> None:
    """After a restore. Its data is from another moment than the keys, so a rotation goes through every stage again."""
    if (record := read_record(PATH)) and record["begun"]:
        write_record(PATH, {**record, "stage": Stage.STAGED, "begun": Stage.TRUSTING})
        if "ca" in record["kinds"] and len(bundle := certificates_in(read_text(_path("ca.crt")) or "")) > 1:
            _sign_with(bundle[0])
