"""Private to slipway.kube. The one guard on version skew."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from .._base.errors import SlipwayError
from .._base.versions import parse_version, readable
from .skew_condition import AHEAD, BEHIND, LAGGING, LAST_CHANCE, SYNCED, UNKNOWN, kubelet_conditions

POLICIES = ("kubernetes", "openshift")

_NUMBER = r"(?:0|[1-9][0-9]{0,18})"
_PRERELEASE = rf"(?:{_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
_SEMVER = re.compile(
    rf"v?{_NUMBER}\.({_NUMBER})\.{_NUMBER}(?:-{_PRERELEASE}(?:\.{_PRERELEASE})*)?(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?"
)
_OPENSHIFT = re.compile(r"v?([0-9]{1,4})\.([0-9]{1,4})(?:\.[0-9]+(?:[-+][0-9A-Za-z.+-]+)?)?")

# Other components' reasons follow the pattern of the operator's reasons for kubelets.
_REASON_PREFIX = {
    "kube-apiserver": "APIServer",
    "kube-controller-manager": "ControllerManager",
    "kube-scheduler": "Scheduler",
    "kubelet": "Kubelet",
    "kube-proxy": "KubeProxy",
}


class _Window(NamedTuple):
    """The minors that a component may run: `floor` to `ceiling` now, and from `next_floor` after the next upgrade."""

    floor: int
    ceiling: int
    next_floor: int


def judge_skew(
    apiservers: Mapping[str, str],
    kubelets: Mapping[str, str],
    *,
    kube_proxies: Mapping[str, str] | None = None,
    controller_managers: Mapping[str, str] | None = None,
    schedulers: Mapping[str, str] | None = None,
    policy: str = "kubernetes",
    openshift_version: str | None = None,
) -> dict[str, Any]:
    """`supported` is about now, and `upgradeable` about the oldest API server going up one minor."""
    if policy not in POLICIES:
        raise SlipwayError(f"policy: {policy!r} is not one of {', '.join(POLICIES)}.")
    if not apiservers:
        raise SlipwayError("apiservers is empty. Skew is measured against the API servers, so name at least one.")
    openshift_lags = _openshift_lags(openshift_version) if policy == "openshift" else None
    servers = {name: parse_version(text, f"the API server on {name}") for name, text in apiservers.items()}
    oldest = min(version.minor for version in servers.values())
    newest = max(version.minor for version in servers.values())
    target = str(max(servers.values()))

    def window(component: str, minor: int) -> _Window:
        if component == "kube-apiserver":
            return _Window(newest - 1, newest, newest - 1)
        if component == "kubelet" and openshift_lags:
            return _Window(newest - openshift_lags[0], newest, newest + 1 - openshift_lags[1])
        lag = node_lag(minor) if component in ("kubelet", "kube-proxy") else 1
        return _Window(newest - lag, oldest, max(newest, oldest + 1) - lag)

    # The limit between a kube-proxy and its kubelet needs no test: it holds whenever both are within their windows.
    components = {
        "kube-apiserver": apiservers,
        "kube-controller-manager": controller_managers,
        "kube-scheduler": schedulers,
        "kubelet": kubelets,
        "kube-proxy": kube_proxies,
    }
    rules = f"OpenShift {openshift_version}" if openshift_lags else "Kubernetes"
    running = f"1.{newest}" if oldest == newest else f"1.{oldest} to 1.{newest}"
    violations = []
    kubelets_by_state: dict[str, dict[str, str]] = {}
    for component, versions in components.items():
        for name, text in sorted((versions or {}).items()):
            subject = f"The {component} on {name}"
            minor = _minor(text, subject, strict=component == "kubelet" and bool(openshift_lags))
            allowed = window(component, minor or 0)
            state = _state(minor, allowed, newest)
            if component == "kubelet":
                kubelets_by_state.setdefault(state, {})[name] = text or ""
            if state not in (SYNCED, LAGGING):
                violations.append(
                    {
                        "component": component,
                        "name": name,
                        "version": text or "",
                        "reason": _REASON_PREFIX[component] + state,
                        "when": "next_upgrade" if state == LAST_CHANCE else "now",
                        "message": f"{subject} {_explain(state, text, allowed, rules, running)}",
                    }
                )
    return {
        "supported": all(violation["when"] != "now" for violation in violations),
        "upgradeable": not violations,
        "violations": violations,
        **kubelet_conditions(kubelets_by_state, target),
    }


def unsupported(apiservers: Mapping[str, str], kubelets: Mapping[str, str], **others: Any) -> list[dict[str, str]]:
    """The violations as things stand, without those that only the next upgrade would bring."""
    return [each for each in judge_skew(apiservers, kubelets, **others)["violations"] if each["when"] == "now"]


def node_lag(minor: int) -> int:
    """How many minors upstream lets a kubelet or kube-proxy of this minor trail the newest API server."""
    return 3 if minor >= 25 else 2


def _openshift_lags(version: object) -> tuple[int, int]:
    """How many minors a kubelet may trail in this OpenShift release, and in the next."""
    _refuse_number(version, "openshift_version")
    match = _OPENSHIFT.fullmatch(version.strip()) if isinstance(version, str) else None
    if not match or int(match[1]) < 4:
        raise SlipwayError(f'The openshift policy needs an openshift_version such as "4.19", not {version!r}.')
    major, minor = int(match[1]), int(match[2])
    if major == 4:
        return 2 - minor % 2, 2 - (minor + 1) % 2
    return minor % 3 + 1, (minor + 1) % 3 + 1


def _refuse_number(value: object, what: str) -> None:
    if isinstance(value, (int, float)):
        raise SlipwayError(f"{what}: {value} is a number. Put the version in quotes: YAML reads 1.30 as 1.3.")


def _minor(text: object, what: str, *, strict: bool) -> int | None:
    """None if the version cannot be read. OpenShift's operator reads only strict SemVer."""
    _refuse_number(text, what)
    if not isinstance(text, str):
        return None
    if strict:
        match = _SEMVER.fullmatch(text)
        return int(match[1]) if match else None
    version = readable(text)
    return version.minor if version else None


def _state(minor: int | None, allowed: _Window, newest: int) -> str:
    if minor is None:
        return UNKNOWN
    if minor < allowed.floor:
        return BEHIND
    if minor > allowed.ceiling:
        return AHEAD
    if minor == newest:
        return SYNCED
    return LAST_CHANCE if minor < allowed.next_floor else LAGGING


def _explain(state: str, text: str, allowed: _Window, rules: str, running: str) -> str:
    if state == UNKNOWN:
        return f"reports {text!r}, which is not a version such as 1.34.3, so its skew is unknown. Check that it runs."
    runs = f"runs {text.strip().removeprefix('v')}"
    if state == AHEAD:
        return (
            f"{runs}, but may not be newer than an API server, and one is at 1.{allowed.ceiling}. "
            f"Upgrade the API servers first, or take it back to 1.{allowed.ceiling}."
        )
    if state == BEHIND:
        return (
            f"{runs}, but with API servers at {running}, {rules} supports nothing older than 1.{allowed.floor}. "
            f"Upgrade it to 1.{allowed.floor} or later."
        )
    return (
        f"{runs}, which {rules} supports now, but not once the API servers go up from {running}. "
        f"Upgrade it to 1.{allowed.next_floor} or later first."
    )
