"""Private to slipway.kube. Whether evicting its pods fails a Job."""

from __future__ import annotations

from ..._base.json_data import Json

# Of a process that SIGKILL or SIGTERM has ended.
_EXIT_CODES = {137, 143}
_DEFAULT_BACKOFF_LIMIT = 6


def failure_by(job: Json, evictions: int) -> str:
    """Why the Job would fail. Empty if it would not."""
    spec = job["spec"]
    rules = spec.get("podFailurePolicy", {}).get("rules", ())
    action = next((rule.get("action") for rule in rules if _matches_an_eviction(rule)), "Count")
    if action in ("FailJob", "FailIndex"):
        return f"its podFailurePolicy says {action}"
    if action == "Ignore":
        return ""
    if "backoffLimitPerIndex" in spec:
        return "" if spec["backoffLimitPerIndex"] else "its backoffLimitPerIndex is 0"
    limit, failed = spec.get("backoffLimit", _DEFAULT_BACKOFF_LIMIT), job.get("status", {}).get("failed", 0)
    return f"its backoffLimit is {limit}" + f", with {failed} used" * bool(failed) if failed + evictions > limit else ""


def _matches_an_eviction(rule: Json) -> bool:
    if codes := rule.get("onExitCodes"):
        listed = set(codes.get("values", ()))
        return bool(_EXIT_CODES & listed if codes.get("operator") == "In" else _EXIT_CODES - listed)
    conditions = rule.get("onPodConditions", ())
    return any((each.get("type"), each.get("status", "True")) == ("DisruptionTarget", "True") for each in conditions)
