"""Private to slipway.kube. Carries out the steps that set a cluster up: its tokens, network, add-ons and records."""

from __future__ import annotations

import json

from ...module_utils._api import (
    addon_objects,
    addons,
    events,
    manifests,
    nodes,
    proxy_cpu,
    serving_requests,
    system_addons,
    tokens,
)
from ...module_utils._api.rollout import settle
from ...module_utils._model.results import StepResult, warning_of
from ...module_utils._model.steps.api import (
    ApplyNetwork,
    ApproveServing,
    AwaitAddons,
    AwaitDns,
    AwaitProxies,
    ChangeSystemAddon,
    ConvergeAddons,
    ExportKubeconfig,
    IssueToken,
    Label,
    MoveProxy,
    OweCorefile,
    RememberSettings,
    RequestProxyCpu,
    RevokeTokens,
    Warn,
)
from ...module_utils._system.tls import embedded_credentials
from .. import _access
from .executor import Running, execute


@execute.register
def _issue_token(step: IssueToken, run: Running) -> StepResult:
    admin = run.context["access"]["admin"]
    ca = embedded_credentials(admin, "admin.conf").authority if admin else tokens.authority(run.api)
    return {"changed": True, "secrets": tokens.issue(run.api, ca)}


@execute.register
def _revoke_tokens(step: RevokeTokens, run: Running) -> StepResult:
    return {"changed": tokens.revoke(run.api)}


@execute.register
def _export_kubeconfig(step: ExportKubeconfig, run: Running) -> StepResult:
    direct = min(run.api.servers, key=lambda each: "https://" not in each)
    server = f"https://{step.endpoint}" if step.endpoint else direct
    _access.export(run.context["access"], run.context["cluster"], server, step.path)
    return {"changed": True}


@execute.register
def _apply_network(step: ApplyNetwork, run: Running) -> StepResult:
    manifests.apply(run.lock, step.documents, step.timeout)
    # Last, so that an interrupted run applies them again.
    if step.digest:
        manifests.remember(run.api, manifests.NETWORK_RECORD, {"digest": step.digest})
    return {"changed": True}


@execute.register
def _converge_addons(step: ConvergeAddons, run: Running) -> StepResult:
    addon_objects.converge(run.lock, step.documents, step.kept, step.pruned, step.timeout)
    return {"changed": True}


@execute.register
def _change_system_addon(step: ChangeSystemAddon, run: Running) -> StepResult:
    system_addons.change(run.lock, step)
    return {"changed": True}


@execute.register
def _approve_serving(step: ApproveServing, run: Running) -> StepResult:
    return {"changed": serving_requests.approve(run.lock, step.awaited, step.timeout)}


@execute.register
def _remember_settings(step: RememberSettings, run: Running) -> StepResult:
    manifests.remember(run.api, manifests.SETTINGS_RECORD, {"asked": json.dumps(step.asked)})
    return {"changed": True}


@execute.register
def _owe_corefile(_step: OweCorefile, run: Running) -> StepResult:
    system_addons.owe_corefile(run.api)
    return {"changed": True}


@execute.register
def _label(step: Label, run: Running) -> StepResult:
    return {"changed": sum(nodes.relabel(run.api, name, change) for name, change in step.changes.items()) > 0}


@execute.register
def _move_proxy(step: MoveProxy, run: Running) -> StepResult:
    addons.move_kube_proxy(run.api, step.version)
    return {"changed": True}


@execute.register
def _request_proxy_cpu(step: RequestProxyCpu, run: Running) -> StepResult:
    if not proxy_cpu.is_missing(run.api):
        return {}
    if obstacle := proxy_cpu.obstacle(run.api, step.batches):
        warning = f"kube-proxy got no CPU request, since {obstacle}. On a busy node, requests may fail during a drain."
        return {"outcome": warning_of(warning)}
    proxy_cpu.request(run.api)
    return {"changed": True}


@execute.register
def _await_addons(step: AwaitAddons, run: Running) -> StepResult:
    settle.await_addons(run.lock, step.version, step.timeout)
    return {}


@execute.register
def _await_proxies(step: AwaitProxies, run: Running) -> StepResult:
    nodes.await_proxies(run.lock, step.names, step.timeout)
    return {}


@execute.register
def _await_dns(step: AwaitDns, run: Running) -> StepResult:
    nodes.await_dns(run.lock, step.timeout)
    return {}


@execute.register
def _warn(step: Warn, run: Running) -> StepResult:
    events.warn(run.api, step.subject, step.reason, step.message)
    return {}
