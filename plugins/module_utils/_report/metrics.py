"""Private to slipway.kube. A report in Prometheus's text format, for node_exporter's textfile collector."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from .._base.durations import parse_time
from .._rollout.waves import SUCCESSES
from .outcomes import OUTCOMES

# The collector drops a metric whose help differs between two files, so no text here may depend on the job.
METRICS = {
    "run_success": "1 if the last run succeeded.",
    "run_check_mode": "1 if the last run was made with --check.",
    "run_end_timestamp_seconds": "When the last run ended.",
    "run_duration_seconds": "How long the last run took.",
    "cluster_success": "1 if the outcome is done, unchanged, planned or skipped.",
    "cluster_last_success_timestamp_seconds": "When the job last succeeded for the cluster, or 0 if it never has.",
    "cluster_outcome": "1 for the cluster's outcome, and 0 for the others.",
    "cluster_wave": "The cluster's wave.",
    "cluster_duration_seconds": "How long the work on the cluster took.",
    "cluster_batches": "Batches that were begun.",
    "cluster_blockers": "Blockers that were found.",
    "cluster_failures": "Failures that were met.",
    "cluster_warnings": "Warnings that were given.",
    "cluster_target_info": "The version that the cluster is to run.",
    "cluster_trial_info": "The version that the control plane has on trial, and the minor that it emulates.",
    "cluster_api_servers": "API servers at each version.",
    "cluster_kubelets": "Kubelets at each version.",
    "cluster_nodes": "Nodes in the cluster.",
    "cluster_ready_nodes": "Nodes that are Ready.",
    "cluster_drifted_hosts": "Hosts that differ from the wanted configuration.",
    "cluster_certificate_expiry_timestamp_seconds": "When the earliest certificate expires.",
}

_Sample = tuple[str, dict[str, str], float]


def render(report: Mapping[str, Any]) -> str:
    lines: dict[str, list[str]] = {name: [] for name in METRICS}
    for name, labels, value in _samples(report):
        # Prometheus sets `job` itself, and many sites set `cluster`. It would rename ours to exported_….
        pairs = ",".join(f'{key}="{_quote(text)}"' for key, text in {"slipway_job": report["job"], **labels}.items())
        lines[name].append(f"slipway_{name}{{{pairs}}} {value:.15g}\n")
    return "".join(
        f"# HELP slipway_{name} {METRICS[name]}\n# TYPE slipway_{name} gauge\n{''.join(samples)}"
        for name, samples in lines.items()
        if samples
    )


def _samples(report: Mapping[str, Any]) -> Iterator[_Sample]:
    yield "run_success", {}, report["succeeded"]
    yield "run_check_mode", {}, report["check_mode"]
    yield "run_end_timestamp_seconds", {}, _seconds(report["ended"])
    yield "run_duration_seconds", {}, _duration(report)
    # A run with --limit must not end the alerts of the clusters that it leaves out.
    for cluster in (*report["clusters"], *report.get("other_clusters", ())):
        for name, labels, value in _of_cluster(cluster):
            yield f"cluster_{name}", {"slipway_cluster": cluster["name"], **labels}, value


def _of_cluster(cluster: Mapping[str, Any]) -> Iterator[_Sample]:
    """What was not measured has no series: a zero would say that all is well."""
    yield "success", {}, cluster["outcome"] in SUCCESSES
    last_success = cluster.get("last_success")
    yield "last_success_timestamp_seconds", {}, _seconds(last_success) if last_success else 0
    yield "wave", {}, cluster["wave"]
    for outcome in OUTCOMES:
        yield "outcome", {"outcome": outcome}, outcome == cluster["outcome"]
    for key in ("batches", "blockers", "failures", "warnings"):
        yield key, {}, len(cluster[key])
    for key in ("api_servers", "kubelets"):
        for version, count in sorted(cluster[key].items()):
            yield key, {"version": version}, count
    if cluster["started"] and cluster["ended"]:
        yield "duration_seconds", {}, _duration(cluster)
    if cluster["target_version"]:
        yield "target_info", {"version": cluster["target_version"]}, 1
    if trial := cluster.get("trial"):
        yield "trial_info", trial, 1
    if cluster["health"]:
        yield "nodes", {}, cluster["health"]["nodes"]
        yield "ready_nodes", {}, cluster["health"]["ready"]
    if cluster["drift"] is not None:
        yield "drifted_hosts", {}, len(cluster["drift"])
    if cluster["certificates_expire"]:
        yield "certificate_expiry_timestamp_seconds", {}, _seconds(cluster["certificates_expire"])


def _seconds(time: str) -> float:
    return parse_time(time, "report").timestamp()


def _duration(span: Mapping[str, Any]) -> float:
    return max(0, round(_seconds(span["ended"]) - _seconds(span["started"]), 3))


def _quote(text: str) -> str:
    # One byte that is not UTF-8 would cost the whole file.
    text = text.encode(errors="backslashreplace").decode()
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
