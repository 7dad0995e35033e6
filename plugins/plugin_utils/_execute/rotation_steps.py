"""Private to slipway.kube. Carries out a rotation's steps on the controller."""

from __future__ import annotations

import os
import re
from base64 import b64decode

from ...module_utils._api import ca_bundles, rotation
from ...module_utils._base.wording import listing
from ...module_utils._model.results import StepResult
from ...module_utils._model.steps.rotation import (
    AwaitNewPods,
    MakeKeys,
    MarkNewPods,
    PublishBundle,
    ReadBundle,
    RenewPods,
    TrustByAgents,
)
from ...module_utils._system.files import read_text, write_atomically
from ...module_utils._system.tls import (
    FIELDS,
    Credentials,
    embedded,
    embedded_credentials,
    fingerprint,
    generations,
    with_embedded,
)
from . import new_keys
from .executor import Running, execute


def _admin(run: Running) -> Credentials:
    return embedded_credentials(run.context["access"]["admin"], "admin.conf")


@execute.register
def _make_keys(step: MakeKeys, run: Running) -> StepResult:
    return {"secrets": new_keys.make(step)}


@execute.register
def _read_bundle(step: ReadBundle, run: Running) -> StepResult:
    return {"secrets": {"authority": _admin(run).authority}}


@execute.register
def _publish_bundle(step: PublishBundle, run: Running) -> StepResult:
    admin = _admin(run)
    warnings = follow(step.kubeconfig, admin, run.context["cluster"]) if step.kubeconfig else []
    callers = sorted(set(ca_bundles.publish(run.lock, admin.authority, step.timeout)))
    if callers and len(generations(admin.authority)) == 1:
        warnings.append(
            f"{listing(callers)} accepts the old CA beside the new. Renew what it serves, and drop the old one."
        )
    return {"changed": True, "outcome": {"summary": [], "repaired": [], "warnings": warnings, "shortfalls": []}}


def follow(path: str, admin: Credentials, cluster: str) -> list[str]:
    """Gives a kubeconfig this cluster's CAs. Only one that `bootstrap` wrote gets the new admin certificate."""
    real = os.path.realpath(path)
    try:
        text = before = read_text(real) or ""
        for old in (
            b64decode(each).decode() for each in re.findall(r'certificate-authority-data"?:\s*"?([\w+/=]+)', text)
        ):
            if fingerprint(old) == fingerprint(admin.authority):
                text = with_embedded(text, FIELDS[0], admin.authority, old)
        is_ours = text != before and f"admin@{cluster}" in text and text.count(f"{FIELDS[1]}-data") == 1
        if is_ours and embedded(text, FIELDS[0]) == admin.authority:
            text = with_embedded(with_embedded(text, FIELDS[1], admin.certificate), FIELDS[2], admin.key)
        if text != before:
            status = os.stat(real)
            write_atomically(real, text.encode(), status.st_mode & 0o777, (status.st_uid, status.st_gid))
    except (OSError, ValueError) as error:
        return [f"slipway_kubeconfig {path} could not be given the new CA: {error}."]
    return []


@execute.register
def _mark_new_pods(step: MarkNewPods, run: Running) -> StepResult:
    rotation.mark_new_pods(run.api, step.id)
    return {"changed": True}


@execute.register
def _renew_pods(step: RenewPods, run: Running) -> StepResult:
    rotation.renew_pods(run.lock, step.names, step.timeout)
    return {"changed": True}


@execute.register
def _await_new_pods(step: AwaitNewPods, run: Running) -> StepResult:
    rotation.await_new_pods(run.lock, step.timeout)
    return {}


@execute.register
def _trust_by_agents(step: TrustByAgents, run: Running) -> StepResult:
    rotation.ask_agents(run.lock, step.names, generations(_admin(run).authority), step.generation, step.timeout)
    return {"changed": True}
