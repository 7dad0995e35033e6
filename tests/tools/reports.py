"""Checks a report against its schema, and makes up reports to render."""

from __future__ import annotations

import json
import random
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator

SCHEMA = json.loads((Path(__file__).resolve().parents[2] / "docs/report.schema.json").read_text())
HOSTILE = "</pre></title></script><img src=x onerror=\"document.title='run'\">&amp;\\\n{{ 7*7 }}"

_START = datetime(2026, 3, 14, 22, 0, tzinfo=timezone.utc)
_TROUBLES = ["failed", "refused", "incomplete", "paused", "refused", "skipped"]


def validate(report: Any) -> None:
    """Raises jsonschema's ValidationError. The schema allows new fields, but ours must all be described."""
    Draft202012Validator(_closed(SCHEMA)).validate(report)


def _closed(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    inner = {key: _closed(value) for key, value in schema.items()}
    return {"additionalProperties": False, **inner} if "required" in schema else inner


def sample(count: int, seed: int = 0, trouble: bool = True) -> dict[str, Any]:
    """An upgrade in up to five waves. With `trouble`, the last but one goes wrong and the last is held."""
    chance = random.Random(seed)
    last = 2 if count < 10 else 5
    # Each wave of a large fleet is larger than the one before.
    waves = [1 + (index == count - 1 if count < 10 else int(last * (index / count) ** 0.6)) for index in range(count)]
    clusters, now, troubles = [], _START + timedelta(seconds=40), 0
    for wave in sorted(set(waves)):
        start = now
        for index in (index for index in range(count) if waves[index] == wave):
            outcome = "unchanged" if index and chance.random() < 0.1 else "done"
            if trouble and wave == last:
                outcome = "held"
            elif trouble and wave == last - 1 and index % 5 == 1:
                outcome, troubles = _TROUBLES[troubles % len(_TROUBLES)], troubles + 1
            cluster = _cluster(chance, index, wave, outcome, start + timedelta(seconds=chance.randrange(count * 5)))
            if trouble:
                _wear(chance, cluster)
            clusters.append(cluster)
            if cluster["ended"]:
                now = max(now, datetime.fromisoformat(cluster["ended"]) + timedelta(minutes=5))
    return {
        "format": 1,
        "job": "upgrade",
        "check_mode": False,
        "started": _time(_START),
        "ended": _time(now),
        "succeeded": all(each["outcome"] in ("done", "unchanged", "skipped") for each in clusters),
        "clusters": clusters,
    }


def hostile() -> dict[str, Any]:
    """Markup, and a word too long for any screen, wherever the schema takes free text."""
    report, text = sample(3), HOSTILE + "W" * 200
    report["job"] = text
    for index, cluster in enumerate(report["clusters"]):
        cluster.update({key: [text] for key in ("summary", "skipped", "blockers", "failures", "warnings", "drift")})
        cluster.update(name=f"{text}{index}", next=text, plan_hash=text, target_version=text)
        cluster.update(api_servers={text: 1}, kubelets={text: 1}, health={"nodes": 2, "ready": 1, "not_ready": [text]})
        for batch in cluster["batches"]:
            batch.update(title=text, nodes=[text])
    return report


def _cluster(chance: random.Random, index: int, wave: int, outcome: str, start: datetime) -> dict[str, Any]:
    name = (
        f"{chance.choice(['prod', 'edge', 'shop', 'data'])}-{chance.choice(['fra', 'iad', 'sin', 'gru'])}-{index + 1}"
    )
    workers = [f"{name}-w{number + 1}" for number in range(chance.randint(4, 40))]
    old, new = chance.choice(["1.33.5", "1.33.5", "1.33.7", "1.32.9"]), "1.34.3"
    if outcome == "skipped":
        old = "1.31.13-eks-a737599"
    steps = [("Upgrade the control plane", [f"{name}-cp{number}"]) for number in (1, 2, 3)]
    size = len(workers) // 4
    steps += [("Upgrade workers", workers[first : first + size]) for first in range(0, len(workers), size)]
    taken = {"done": len(steps), "failed": 5, "incomplete": len(steps) - 1, "paused": 4}.get(outcome, 0)
    batches: list[dict[str, Any]] = []
    now = start
    for title, nodes in steps[:taken]:
        began = now + timedelta(seconds=chance.randint(2, 30))
        now = began + timedelta(seconds=chance.randint(70, 400))
        batches.append({"title": title, "nodes": nodes, "started": _time(began), "ended": _time(now)})
    total = len(workers) + 3
    moved = total if outcome == "unchanged" else sum(len(batch["nodes"]) for batch in batches)
    cluster = {
        "name": name,
        "wave": wave,
        "outcome": outcome,
        "started": None if outcome == "held" else _time(start),
        "ended": None if outcome == "held" else _time(now),
        "target_version": "1.34",
        "plan_hash": f"{chance.getrandbits(64):016x}",
        "api_servers": {new if moved else old: 3},
        "kubelets": {version: n for version, n in ((new, moved), (old, total - moved)) if n},
        "health": {"nodes": total, "ready": total, "not_ready": []},
        "drift": chance.choice([None, []]),
        "trial": None,
        "certificates_expire": _time(_START + timedelta(days=chance.randint(60, 364))),
        "summary": [f"Upgrade from {old} to {new}, in {len(steps)} batches."] * (outcome != "unchanged"),
        "skipped": [],
        "blockers": [],
        "failures": [],
        "warnings": [],
        "next": "",
        "batches": batches,
    }
    return {**cluster, **_story(outcome, workers[-1])}


def _story(outcome: str, node: str) -> dict[str, Any]:
    stories: dict[str, dict[str, Any]] = {
        "failed": {
            "failures": [f"Drain {node}: 1 pod was not evicted in 10m.\nshop/cart-0: the budget shop/cart allows 0."],
            "next": "Correct the cause, and run upgrade again to go on.",
        },
        "refused": {
            "blockers": ["The PodDisruptionBudget data/kafka allows no disruption, so its nodes cannot be drained."],
            "next": "Remove the blockers, and run upgrade again.",
        },
        "incomplete": {"skipped": [f"{node} is unreachable."], "next": "Run upgrade again when it is back."},
        "paused": {"skipped": ["The maintenance window closed."], "next": "Run upgrade again in the next window."},
        "held": {"skipped": ["An earlier wave failed."], "next": "Run upgrade again."},
        "skipped": {"skipped": ["It is known only by a kubeconfig."], "health": None, "certificates_expire": None},
    }
    return stories.get(outcome, {})


def _wear(chance: random.Random, cluster: dict[str, Any]) -> None:
    name, health = cluster["name"], cluster["health"]
    if health and (cluster["outcome"] in ("failed", "incomplete") or chance.random() < 0.02):
        health.update(ready=health["nodes"] - 1, not_ready=[f"{name}-w2"])
    if chance.random() < 0.04:
        cluster["drift"] = [f"{name}-w{number + 1}" for number in range(chance.randint(1, 4))]
    if cluster["outcome"] == "held" and chance.random() < 0.1:
        cluster["certificates_expire"] = _time(_START + timedelta(days=chance.randint(-3, 29)))
    if chance.random() < 0.1:
        cluster["warnings"] = ["The pod default/debug has no controller, and is lost in a drain."]


def _time(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"
