"""Private to slipway.kube. Gives a node the cluster's CAs, and its kubelet certificates from the newest."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping

from ..._base.errors import SlipwayError
from ..._model.places import PKI
from ..._system.files import link_atomically, read_text, remove, write_atomically
from ..._system.tls import FIELDS, encoded, fingerprint, generations, with_embedded
from ..._system.waiting import await_none
from .. import kubeconfigs, node_api, systemd
from ..observe import installation

_CA, _BOOTSTRAP = f"{PKI}/ca.crt", "/etc/kubernetes/bootstrap-kubelet.conf"


def _current(use: str) -> str:
    """The link to the certificate that the kubelet has as a `client` or as a `server`."""
    return f"{installation.kubelet_flag('cert-dir') or os.path.dirname(node_api.IDENTITY)}/kubelet-{use}-current.pem"


def trusted() -> list[int]:
    return generations(read_text(_CA) or "")


def kubelet_ca() -> int:
    serving = read_text(_current("server")) or ""
    return min([*(generations(node_api.identity())[:1] or [0]), *generations(serving)[:1]])


def embed(bundle: str, *paths: str) -> None:
    for path in paths:
        if (text := read_text(path)) and (new := with_embedded(text, "certificate-authority", bundle)) != text:
            write_atomically(path, new.encode(), 0o600)


def take(secrets: Mapping[str, str], generation: int | None, timeout: float) -> bool:
    """A running kubelet notices by itself which clients it is to accept."""
    bundle = secrets["authority"]
    if fingerprint(bundle) != fingerprint(read_text(_CA) or kubeconfigs.credentials(kubeconfigs.KUBELET).authority):
        raise SlipwayError("The host belongs to another cluster, so it was left as it is.")
    embed(bundle, kubeconfigs.KUBELET)
    write_atomically(_CA, bundle.encode(), 0o644)
    if generation is not None and kubelet_ca() != generation:
        _renew(bundle, generation, timeout)
    elif generation is not None:
        systemd.systemctl("restart", "kubelet.service")
    # A killed run may have left it, with the old key.
    remove(_BOOTSTRAP)
    return True


def _renew(bundle: str, generation: int, timeout: float) -> None:
    """A kubelet without a certificate asks for one, and the old one proves who it is. So its new key stays here."""
    link, old = _current("client"), kubeconfigs.credentials(kubeconfigs.KUBELET)
    targets = {path: os.path.realpath(path) for path in (_current("server"), link) if os.path.exists(path)}
    kubeconfig = read_text(kubeconfigs.KUBELET) or ""
    if old.certificate:
        user = {f"{field}-data": encoded(pem) for field, pem in zip(FIELDS[1:], old[1:])}
        server = kubeconfigs.server(kubeconfigs.KUBELET) or ""
        write_atomically(_BOOTSTRAP, json.dumps(kubeconfigs.for_user(server, bundle, user)).encode(), 0o600)

    def faults() -> Iterator[str]:
        if generations(node_api.identity())[:1] != [generation]:
            yield f"Its journal ends:\n{systemd.journal('kubelet', 5)}"

    try:
        systemd.systemctl("stop", "kubelet.service")
        try:
            for path in targets:
                remove(path)
            # An old kubeadm has embedded the first certificate.
            if old.certificate and link not in kubeconfig:
                remove(kubeconfigs.KUBELET)
        finally:
            systemd.systemctl("start", "kubelet.service")
        await_none(faults, timeout, "The kubelet has no certificate from the new CA")
    except SlipwayError:
        if old.certificate and not os.path.exists(link):
            for path, target in targets.items():
                link_atomically(path, target)
            remove(_BOOTSTRAP)
            write_atomically(kubeconfigs.KUBELET, kubeconfig.encode(), 0o600)
            systemd.systemctl("restart", "kubelet.service")
        raise
