"""Private to slipway.kube. What each PodDisruptionBudget allows, and on which nodes its pods are."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..._base.amounts import parse_amount
from ..._base.json_data import Json
from ..._base.selectors import matches, validate_selector
from ..._base.wording import listing
from ..._model.findings import Findings
from ..._model.node_objects import is_ready
from ..._model.settings import PodChoice
from .eviction import is_alive, is_chosen, pod_name
from .operators import Operators

# A namespace, a label's key and its value. None stands for any.
_Key = tuple[str, "str | None", "str | None"]


class Pdb(NamedTuple):
    """`guarded` counts, for each node to be drained, the pods whose eviction needs this budget's consent."""

    name: str
    allowed: int
    guarded: Counter[str]


def assess_pdbs(
    pdbs: Sequence[Json], pods: Sequence[Json], leaving: Sequence[Json], bypass: PodChoice, findings: Findings
) -> list[Pdb]:
    """`leaving` are those of the pods that the drains evict."""

    def refuse(reason: str, subject: str, held: Sequence[Json], words: str) -> None:
        if all(is_chosen(pod, bypass) for pod in held):
            findings.warn(reason, subject, f"{words}, but slipway_bypass_budgets lets the drain go on.")
        else:
            to = f"to true, or to a list that has {held[0]['metadata']['namespace']}"
            findings.block(reason, subject, f"{words}, or set slipway_bypass_budgets {to}.")

    asking = {id(pod) for pod in leaving if pod.get("status", {}).get("phase") != "Pending"}
    selected: list[list[Json]] = [[] for _budget in pdbs]
    for pod, indexes in _selections(pdbs, pods):
        for index in indexes:
            selected[index].append(pod)
        if len(indexes) > 1 and id(pod) in asking:
            names = listing(sorted(pod_name(pdbs[index]) for index in indexes))
            refuse(
                "PodUnderSeveralBudgets",
                pod_name(pod),
                [pod],
                f"Pod {pod_name(pod)} on {pod['spec']['nodeName']} is selected by the PodDisruptionBudgets {names}, "
                "and the API evicts no pod that has more than one. Narrow their selectors",
            )

    assessed, operators = [], Operators(pods)
    for pdb, own in zip(pdbs, selected):
        name = pod_name(pdb)
        allowed, never = _disruptions_allowed(pdb, own)
        lenient = (pdb.get("spec") or {}).get("unhealthyPodEvictionPolicy") == "AlwaysAllow"
        if not (held := [pod for pod in own if id(pod) in asking and (not lenient or is_ready(pod))]):
            continue
        guarded = Counter(pod["spec"]["nodeName"] for pod in held)
        assessed.append(Pdb(name, allowed, guarded))
        where = listing(sorted(guarded))
        if never and (operator := operators.who_may_open(pdb, held, own)):
            findings.warn(
                "BudgetLeftToOperator",
                name,
                f"PodDisruptionBudget {name} allows no eviction from {where} until {operator} acts. The drain "
                "waits for that, for up to slipway_drain_timeout.",
            )
        elif never:
            refuse(
                "BudgetNeverAllowsEviction",
                name,
                held,
                f"PodDisruptionBudget {name} can never allow an eviction from {where}: {never}. "
                "Loosen it or add replicas",
            )
        elif allowed < 1:
            findings.warn(
                "BudgetExhausted",
                name,
                f"PodDisruptionBudget {name} allows no eviction now, so draining {where} waits until more of its "
                "pods are Ready.",
            )
    return assessed


def _disruptions_allowed(pdb: Json, pods: Sequence[Json]) -> tuple[int, str]:
    """How many evictions it allows now, and why it would allow none even with every pod Ready, if that is so."""
    spec, status = pdb.get("spec") or {}, pdb.get("status") or {}
    generation = pdb["metadata"].get("generation", 0)
    if status.get("observedGeneration", generation) < generation:
        status = {}
    expected = status.get("expectedPods") or len(pods)
    what = f"PodDisruptionBudget {pod_name(pdb)}: spec"
    if (most := spec.get("maxUnavailable")) is not None:
        desired = max(0, expected - parse_amount(most, f"{what}.maxUnavailable").of(expected, round_up=True))
        rule = f"maxUnavailable is {most}"
    elif (least := spec.get("minAvailable")) is not None:
        desired = parse_amount(least, f"{what}.minAvailable").of(expected, round_up=True)
        rule = f"minAvailable is {least}, of {expected} in all"
    else:
        desired = status.get("desiredHealthy") or expected
        rule = "it sets neither minAvailable nor maxUnavailable"

    allowed = status.get("disruptionsAllowed", sum(map(is_ready, pods)) - desired)
    if allowed > 0:
        return allowed, ""
    failed = any(condition.get("reason") == "SyncFailed" for condition in status.get("conditions") or ())
    if failed or ("observedGeneration" in status and status.get("expectedPods") == 0):
        return 0, "Kubernetes cannot tell how many pods it should have, so minAvailable must be a count"
    return 0, rule if expected <= desired else ""


def _selections(pdbs: Sequence[Json], pods: Sequence[Json]) -> Iterator[tuple[Json, list[int]]]:
    """Each live pod with the PDBs that select it. Trying every pair would be quadratic."""
    selectors = [(pdb.get("spec") or {}).get("selector") for pdb in pdbs]
    choices = {}
    for index, (pdb, selector) in enumerate(zip(pdbs, selectors)):
        if selector is not None:
            validate_selector(selector, f"PodDisruptionBudget {pod_name(pdb)}: spec.selector")
            choices[index] = _requirements(pdb["metadata"]["namespace"], selector)
    popularity = Counter(key for options in choices.values() for option in options for key in option)
    filed = defaultdict(list)
    for index, options in choices.items():
        for key in min(options, key=lambda option: sum(popularity[key] for key in option)):
            filed[key].append(index)

    for pod in filter(is_alive, pods):
        namespace, labels = pod["metadata"]["namespace"], pod["metadata"].get("labels") or {}
        candidates = list(filed.get((namespace, None, None), ()))
        for label, value in labels.items():
            candidates += filed.get((namespace, label, value), ())
            candidates += filed.get((namespace, label, None), ())
        yield pod, [index for index in candidates if matches(selectors[index], labels)]


def _requirements(namespace: str, selector: Json) -> list[set[_Key]]:
    """Sets of keys, such that a selected pod has one key of every set."""
    options: list[set[_Key]] = [{(namespace, key, value)} for key, value in (selector.get("matchLabels") or {}).items()]
    for term in selector.get("matchExpressions") or ():
        if term["operator"] in ("In", "Exists"):
            options.append({(namespace, term["key"], value) for value in term.get("values") or [None]})
    return options or [{(namespace, None, None)}]
