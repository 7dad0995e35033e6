"""Private to slipway.kube. What a host needs of the inventory's settings before kubeadm makes it a node."""

from __future__ import annotations

import base64
import json
import os

from ..._base.json_data import field_at
from ..._kube import encryption
from ..._nodespec import hardening, kubeadm_config
from ..._system.files import write_atomically
from . import kubeadm, kubelet_edits, kubelet_flags, patches


def for_init(documents: kubeadm.Documents) -> None:
    _note_flags(documents)
    if kubeadm_config.api_server_flag(documents[1], encryption.FLAG) == hardening.KEY_FILE and not os.path.exists(
        hardening.KEY_FILE
    ):
        key = {"name": "slipway-0", "secret": base64.b64encode(os.urandom(32)).decode()}
        text = json.dumps(encryption.with_key(json.loads(hardening.KEYLESS), key, "alone", everywhere=True))
        write_atomically(hardening.KEY_FILE, text.encode(), 0o600)


def for_join(documents: kubeadm.Documents) -> kubeadm.Documents:
    """A second document has the node's own kubelet settings. kubeadm takes those only as a patch."""
    join, *own = documents
    _note_flags(documents)
    if not own:
        return documents
    settings = {key: value for key, value in own[0].items() if key not in ("apiVersion", "kind")}
    kubelet_edits.note_given(kubeadm_config.dotted(settings))
    folder = patches.stage(field_at(join, "patches.directory"), {"kubeletconfiguration": json.dumps(settings)})
    return [{**join, "patches": {"directory": folder}}]


def _note_flags(documents: kubeadm.Documents) -> None:
    flags = kubeadm_config.as_v1beta4(documents[0])["nodeRegistration"].get("kubeletExtraArgs") or ()
    names = {flag["name"] for flag in flags}
    # The others are ours to give too, or have no effect after the join. Which server's an identity is, nothing says.
    serves = documents[0]["kind"] == "InitConfiguration" or "controlPlane" in documents[0]
    lasting = {"root-dir", *(() if serves else ("hostname-override", "provider-id"))}
    kubelet_flags.note_at_join(names - {*kubeadm_config.FIXED_FLAGS}, names & lasting)
