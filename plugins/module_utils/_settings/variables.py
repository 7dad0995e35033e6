"""Private to slipway.kube. Checks one host's `slipway_` variables and gives each a single form."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from .._base.errors import SlipwayError, suggestion
from . import readers
from .pools import as_pools
from .readers import as_windows

PREFIX = "slipway_"


# One value for a whole cluster.
SHARED = (
    *("version", "versions", "kubeconfig", "management_kubeconfig", "api_endpoint", "pod_subnets", "service_subnets"),
    *("cni_manifests", "machine_pools", "nodes", "confirm"),
    *("health_checks", "unhealthy_after", "max_unhealthy", "floor_of_one", "max_repairs", "repair_memory"),
    *("max_unavailable", "control_plane_only", "plan_hash", "gates", "after_batch"),
    *("evict_bare_pods", "evict_emptydir_pods", "bypass_budgets", "evict_unschedulable_pods", "abandon_local_volumes"),
    *("wave", "wave_soak", "after_wave", "failure_budget", "max_clusters", "maintenance_windows", "kubeconfig_context"),
    *("backup", "backup_dir", "backup_host", "backup_keep", "backup_passphrase"),
)


def strangers(names: Iterable[str], known: Collection[str]) -> list[str]:
    unknown = sorted(name for name in names if name.startswith(PREFIX) and name not in known)
    return [f"{name} is not a variable of slipway.kube.{suggestion(name, known)}" for name in unknown]


def read_settings(
    variables: Mapping[str, Any], options: Mapping[str, Mapping[str, Any]], host: str
) -> tuple[dict[str, Any], list[str]]:
    """The settings without their prefix, and every problem. `options` is the role's argument spec."""
    problems = strangers(variables, options)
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


_READERS: dict[str, readers.Reader] = {
    "version": readers.as_kubernetes,
    "node_name": readers.as_node_name,
    "api_endpoint": readers.as_endpoint,
    "registry_mirrors": readers.as_mirrors,
    "runtime_source": readers.one_of("upstream", "distribution", "existing"),
    "ignore_preflight_errors": readers.as_words,
    "max_unhealthy": readers.as_amount,
    "repair_ladder": readers.as_ladder,
    "host_is_off": readers.as_confirmation,
    "disruption_rules": readers.as_sources,
    "agent": readers.as_flag,
    "reboot_timeout": readers.as_seconds,
    "versions": readers.as_patches,
    "max_unavailable": readers.as_allowance,
    **dict.fromkeys(("cluster", "pool", "zone"), readers.as_label),
    **dict.fromkeys(("kubeconfig", "confirm", "before_node", "after_node", "after_batch"), readers.as_text),
    **dict.fromkeys(("address", "pod_subnets", "service_subnets"), readers.as_ranges),
    **dict.fromkeys(("release_url", "containerd_url", "runc_url", "cni_plugins_url", "crictl_url"), readers.as_url),
    **dict.fromkeys(("containerd_version", "runc_version", "cni_plugins_version"), readers.as_release),
    **dict.fromkeys(("cni_manifests", "kubeadm_config", "os_configs", "health_checks", "gates"), readers.as_sources),
    **dict.fromkeys(("drain_timeout", "node_timeout", "gate_timeout", "unhealthy_after"), readers.as_seconds),
    **dict.fromkeys(("break_lock", "evict_bare_pods", "evict_emptydir_pods", "bypass_budgets"), readers.as_flag),
    **dict.fromkeys(("control_plane_only", "remediate_control_plane", "floor_of_one"), readers.as_flag),
    **dict.fromkeys(("repair_timeout", "repair_cooldown", "repair_memory"), readers.as_seconds),
    **dict.fromkeys(("repair_limit", "max_repairs"), readers.as_count),
    **dict.fromkeys(("fence", "report_dir", "backup", "backup_dir", "backup_host", "mirror_dir"), readers.as_text),
    **dict.fromkeys(("evict_unschedulable_pods", "abandon_local_volumes"), readers.as_flag),
    "machine_pools": as_pools,
    "management_kubeconfig": readers.as_text,
    "autonode": readers.as_mapping,
    "wave": readers.as_wave,
    "wave_soak": readers.as_seconds,
    "failure_budget": readers.as_amount,
    "max_clusters": readers.as_count,
    "maintenance_windows": as_windows,
    "planned": readers.as_mapping,
    # An earlier AWX job's, which arrive unasked.
    "results": lambda _value, _name: None,
    **dict.fromkeys(("after_wave", "kubeconfig_context"), readers.as_text),
    "plan_hash": readers.as_words,
    "nodes": readers.as_words,
    "backup_keep": readers.as_count,
    "backup_passphrase": readers.as_secret,
    "mirror_from": readers.as_kubernetes,
    "mirror_arch": readers.as_architectures,
    "push": readers.as_flag,
    "proxy": readers.as_proxy,
    "no_proxy": readers.as_exemptions,
    "ca_certificates": readers.as_texts,
    "registry_credentials": readers.as_credentials,
}
VARIABLES = [PREFIX + key for key in _READERS]
