"""Private to slipway.kube. Checks one host's `slipway_` variables and gives each a single form."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

from .errors import SlipwayError, suggestion
from .ladder import RUNGS
from .versions import parse_wanted

PREFIX = "slipway_"
OLDEST, NEWEST = 29, 37
_DNS_NAME = re.compile(r"(?=.{1,253}\Z)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_FLAGS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def read_settings(
    variables: Mapping[str, Any], options: Mapping[str, Mapping[str, Any]], host: str
) -> tuple[dict[str, Any], list[str]]:
    """The settings without their prefix, and every problem. `options` is the role's argument spec."""
    problems = [
        f"{name} is not a variable of slipway.kube.{suggestion(name, options)}"
        for name in sorted(variables)
        if name not in options
    ]
    settings: dict[str, Any] = {}
    for name, option in options.items():
        key = name.removeprefix(PREFIX)
        value = variables.get(name)
        if value is None or value == "":
            value = host.lower() if key == "node_name" else option.get("default")
        try:
            settings[key] = None if value is None else _READERS[key](value, name)
        except SlipwayError as error:
            settings[key] = None
            problems.append(str(error))
    return settings, problems


def _text(value: Any, name: str) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int)):
        raise SlipwayError(f"{name} must be text, not {value!r}. Put it in quotes.")
    return str(value).strip()


def _list(value: Any, name: str) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def _words(value: Any, name: str) -> list[str]:
    return [word.strip() for item in _list(value, name) for word in _text(item, name).split(",") if word.strip()]


def _flag(value: Any, name: str) -> bool:
    if str(value).strip().lower() not in _FLAGS:
        raise SlipwayError(f"{name} must be true or false, not {value!r}.")
    return _FLAGS[str(value).strip().lower()]


def _seconds(value: Any, name: str) -> int:
    if not re.fullmatch(r"[0-9]{1,6}", str(value).strip()):
        raise SlipwayError(f"{name} must be a whole number of seconds, below a million, not {value!r}.")
    return int(value)


def _amount(value: Any, name: str) -> int | str:
    text = str(value).strip()
    if not re.fullmatch(r"[0-9]{1,6}|([0-9]{1,2}|100)%", text):
        raise SlipwayError(f'{name} must be a count or a percentage such as "40%", not {value!r}.')
    return text if text.endswith("%") else int(text)


def _kubernetes(value: Any, name: str) -> str:
    version = parse_wanted(value, name)
    major, minor = map(int, version.split(".")[:2])
    if major != 1 or not OLDEST <= minor <= NEWEST:
        raise SlipwayError(f"{name} is {version}, but only Kubernetes 1.{OLDEST} to 1.{NEWEST} is supported.")
    return version


def _patches(value: Any, name: str) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise SlipwayError(f'{name} must map each minor to a patch, as in {{"1.33": "1.33.4"}}.')
    patches = {parse_wanted(minor, f"A key of {name}"): _kubernetes(patch, name) for minor, patch in value.items()}
    for minor, patch in patches.items():
        if patch.rpartition(".")[0] != minor:
            raise SlipwayError(f"{name}: {patch} is not a patch of {minor}.")
    return patches


def _allowance(value: Any, name: str) -> int | str | dict[str, Any]:
    if isinstance(value, Mapping):
        return {str(pool): _allowance(_amount(each, f"{name}.{pool}"), name) for pool, each in value.items()}
    if (amount := _amount(value, name)) == 0:
        raise SlipwayError(f"{name} must be at least 1.")
    return amount


def _release(value: Any, name: str) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9a-z.]+)?", value.strip()):
        raise SlipwayError(f'{name} must be a full version in quotes, such as "1.7.24", not {value!r}.')
    return value.strip().removeprefix("v")


def _label(value: Any, name: str) -> str:
    if not _LABEL_VALUE.fullmatch(text := _text(value, name)):
        raise SlipwayError(f"{name}: {text!r} must be at most 63 letters and digits, with -, _ or . between them.")
    return text


def _node_name(value: Any, name: str) -> str:
    if not _DNS_NAME.fullmatch(text := _text(value, name)):
        raise SlipwayError(
            f"{text!r} cannot be a Node's name. Set {name}, using lower-case letters, digits, - and dots."
        )
    return text


def _url(value: Any, name: str) -> str:
    text = _text(value, name)
    if "@" in text:
        raise SlipwayError(f"{name} holds credentials, which would reach logs. Use a mirror that needs none.")
    if not re.fullmatch(r"https?://[A-Za-z0-9\[][-A-Za-z0-9._:\[\]]*(/[-A-Za-z0-9._~%+:=/]*)?", text):
        raise SlipwayError(f"{name}: {text!r} is not an http or https URL.")
    return text.rstrip("/")


def _mirrors(value: Any, name: str) -> dict[str, list[str]]:
    if not isinstance(value, Mapping):
        raise SlipwayError(f"{name} must map each registry, such as registry.k8s.io, to a list of URLs.")
    for registry in value:
        if not re.fullmatch(r"_default|[a-z0-9][-a-z0-9.]*(:[0-9]+)?", str(registry)):
            raise SlipwayError(f"{name}: {registry!r} is not a registry's name, such as registry.k8s.io.")
    return {str(key): [_url(url, f"{name}[{key}]") for url in _list(urls, name)] for key, urls in value.items()}


def _endpoint(value: Any, name: str) -> str:
    text = _text(value, name).removeprefix("https://").rstrip("/")
    try:
        parts = urlsplit(f"//{text}")
        host, port = parts.hostname or "", parts.port or 6443
        if parts.netloc != text or "@" in text or not (_DNS_NAME.fullmatch(host) or ipaddress.ip_address(host)):
            raise ValueError
    except ValueError:
        raise SlipwayError(f"{name} must be a host or host:port, with an IPv6 address in brackets.") from None
    return host_port(host, port)


def host_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _ranges(value: Any, name: str) -> list[str]:
    try:
        networks = [ipaddress.ip_network(word) for word in _words(value, name)]
    except ValueError as error:
        raise SlipwayError(f"{name}: {error}.") from None
    if not networks or len({network.version for network in networks}) != len(networks):
        raise SlipwayError(f"{name} takes one IPv4 entry, one IPv6 entry, or one of each.")
    return [str(network) for network in networks]


def _sources(value: Any, name: str) -> list[Any]:
    for item in _list(value, name):
        if not isinstance(item, (str, Mapping, list)):
            raise SlipwayError(f"{name} takes paths and documents, not {type(item).__name__}.")
    return _list(value, name)


def _runtime_source(value: Any, name: str) -> str:
    if value not in ("upstream", "distribution", "existing"):
        raise SlipwayError(f"{name} must be upstream, distribution or existing, not {value!r}.")
    return str(value)


def _count(value: Any, name: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,3}", str(value).strip()):
        raise SlipwayError(f"{name} must be a whole number from 1 to 9999, not {value!r}.")
    return int(value)


def _ladder(value: Any, name: str) -> list[str]:
    rungs = _words(value, name)
    rungs = rungs[:-1] if rungs[-1:] == ["give_up"] else rungs
    for rung in rungs:
        if rung not in RUNGS:
            known = f"{', '.join(RUNGS)} and, last, give_up"
            raise SlipwayError(f"{name}: {rung!r} is not one of {known}.{suggestion(rung, RUNGS)}")
        if rungs.count(rung) > 1:
            raise SlipwayError(f"{name} has {rung} twice.")
    return rungs


def _secret(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise SlipwayError(f"{name} must be text. Put it in quotes.")
    return value


def _proxy(value: Any, name: str) -> str:
    if not re.fullmatch(r"https?://([-\w.~%!$&()*+,;=:]+@)?[-\w.:\[\]]+/?", text := _secret(value, name).strip(), re.A):
        raise SlipwayError(f"{name} must be a URL such as http://proxy:3128, with any password percent-encoded.")
    return text


def _exemptions(value: Any, name: str) -> list[str]:
    for word in (words := _words(value, name)):
        if not re.fullmatch(r"[-\w.:/*]+", word, re.A):
            raise SlipwayError(f"{name}: {word!r} is not a host, a domain or a range.")
    return words


def _credentials(value: Any, name: str) -> dict[str, dict[str, str]]:
    shape = f"{name} must map each server, such as registry.example.com:5000, to a username and a password, as text."
    for server, pair in value.items() if isinstance(value, Mapping) else [("", None)]:
        fields = {key: type(text) for key, text in pair.items()} if isinstance(pair, Mapping) else {}
        if fields != {"username": str, "password": str} or not re.fullmatch(r"[-\w.\[\]:]+", str(server), re.A):
            raise SlipwayError(shape)
    return {str(server): dict(pair) for server, pair in value.items()}


def _architectures(value: Any, name: str) -> list[str]:
    if not (words := _words(value, name)) or not set(words) <= {"amd64", "arm64"}:
        raise SlipwayError(f"{name} takes amd64, arm64 or both.")
    return words


def _texts(value: Any, name: str) -> list[str]:
    return [_text(item, name) for item in _list(value, name)]


def _confirmation(value: Any, name: str) -> bool:
    if _flag(value, name):
        raise SlipwayError(f"{name} would call every fenced host off. Only the tasks in slipway_fence may set it.")
    return False


_READERS: dict[str, Callable[[Any, str], Any]] = {
    "version": _kubernetes,
    "node_name": _node_name,
    "api_endpoint": _endpoint,
    "registry_mirrors": _mirrors,
    "runtime_source": _runtime_source,
    "ignore_preflight_errors": _words,
    "max_unhealthy": _amount,
    "repair_ladder": _ladder,
    "host_is_off": _confirmation,
    "disruption_rules": _sources,
    "agent": _flag,
    "reboot_timeout": _seconds,
    "versions": _patches,
    "max_unavailable": _allowance,
    **dict.fromkeys(("cluster", "pool", "zone"), _label),
    **dict.fromkeys(("kubeconfig", "confirm", "plan_hash", "before_node", "after_node", "after_batch"), _text),
    **dict.fromkeys(("address", "pod_subnets", "service_subnets"), _ranges),
    **dict.fromkeys(("release_url", "containerd_url", "runc_url", "cni_plugins_url", "crictl_url"), _url),
    **dict.fromkeys(("containerd_version", "runc_version", "cni_plugins_version"), _release),
    **dict.fromkeys(("cni_manifests", "kubeadm_config", "os_configs", "health_checks", "gates"), _sources),
    **dict.fromkeys(("drain_timeout", "node_timeout", "gate_timeout", "unhealthy_after"), _seconds),
    **dict.fromkeys(("break_lock", "evict_bare_pods", "evict_emptydir_pods", "bypass_budgets"), _flag),
    **dict.fromkeys(("control_plane_only", "remediate_control_plane", "floor_of_one"), _flag),
    **dict.fromkeys(("repair_timeout", "repair_cooldown", "repair_memory"), _seconds),
    **dict.fromkeys(("repair_limit", "max_repairs"), _count),
    **dict.fromkeys(("fence", "report_dir", "backup", "backup_dir", "backup_host", "mirror_dir"), _text),
    "nodes": _words,
    "backup_keep": _count,
    "backup_passphrase": _secret,
    "mirror_from": _kubernetes,
    "mirror_arch": _architectures,
    "push": _flag,
    "proxy": _proxy,
    "no_proxy": _exemptions,
    "ca_certificates": _texts,
    "registry_credentials": _credentials,
}
