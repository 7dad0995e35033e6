"""Private to slipway.kube. Carries out a rotation's steps on the controller."""

from __future__ import annotations

import os
from base64 import b64decode

import yaml
from ansible.module_utils.common.yaml import yaml_load

from ...module_utils._api import ca_bundles, restored_pods, rotation
from ...module_utils._base.json_data import section
from ...module_utils._base.wording import listing
from ...module_utils._model.results import StepResult, warning_of
from ...module_utils._model.steps.rotation import (
    AwaitNewPods,
    MakeKeys,
    MarkNewPods,
    PublishBundle,
    ReadBundle,
    RenewPods,
    ReplaceRestoredPods,
    TrustByAgents,
)
from ...module_utils._system.files import read_text, write_atomically
from ...module_utils._system.tls import (
    FIELDS,
    Credentials,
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
    return {"changed": True, "outcome": warning_of(*warnings)}


def follow(path: str, admin: Credentials, cluster: str) -> list[str]:
    """Gives a kubeconfig this cluster's CAs. Only the user that `bootstrap` wrote gets the new admin certificate."""
    real = os.path.realpath(path)
    try:
        text = before = read_text(real) or ""
        config = section(yaml_load(text))
        clusters, users = (
            {each["name"]: each[kind] for each in config.get(f"{kind}s") or ()} for kind in ("cluster", "user")
        )
        ours = {
            name: old
            for name, each in clusters.items()
            if fingerprint(old := _held(each, FIELDS[0])) == fingerprint(admin.authority)
        }
        for old in ours.values():
            text = with_embedded(text, FIELDS[0], admin.authority, old)
        for field, pem in zip(FIELDS[1:], admin[1:]) if cluster in ours else ():
            if old := _held(users.get(f"admin@{cluster}"), field):
                text = with_embedded(text, field, pem, old)
        if text != before:
            status = os.stat(real)
            write_atomically(real, text.encode(), status.st_mode & 0o777, (status.st_uid, status.st_gid))
    except OSError as error:
        return [f"slipway_kubeconfig {path} could not be given the new CA: {error.strerror}."]
    except (yaml.YAMLError, ValueError, LookupError, TypeError):
        return [f"slipway_kubeconfig {path} is no kubeconfig, so it was not given the new CA."]
    return []


def _held(entry: object, field: str) -> str:
    return b64decode(section(entry).get(f"{field}-data") or "").decode()


@execute.register
def _mark_new_pods(step: MarkNewPods, run: Running) -> StepResult:
    rotation.mark_new_pods(run.api, step.id)
    return {"changed": True}


@execute.register
def _renew_pods(step: RenewPods, run: Running) -> StepResult:
    rotation.renew_pods(run.lock, step.names, step.timeout)
    return {"changed": True}


@execute.register
def _replace_restored_pods(step: ReplaceRestoredPods, run: Running) -> StepResult:
    left = restored_pods.replace(run.lock, step.consent, step.timeout)
    advice = "may have started with the backup's CA, and could not be replaced. Restart it if it uses the API."
    return {"changed": True, "outcome": warning_of(*[f"Pod {listing(left)} {advice}"] * bool(left))}


@execute.register
def _await_new_pods(step: AwaitNewPods, run: Running) -> StepResult:
    rotation.await_new_pods(run.lock, step.timeout)
    return {}


@execute.register
def _trust_by_agents(step: TrustByAgents, run: Running) -> StepResult:
    rotation.ask_agents(run.lock, step.names, generations(_admin(run).authority), step.generation, step.timeout)
    return {"changed": True}
