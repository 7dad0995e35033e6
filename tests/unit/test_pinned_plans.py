"""The plans of 420 generated situations, without their wording. A change that is meant to alter none must pass.

After one that is, review what `SLIPWAY_PIN=1 pytest tests/unit/test_pinned_plans.py` makes of the files.
"""

import os
from pathlib import Path

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._jobs.replace.planner import plan_round
from ansible_collections.slipway.kube.plugins.module_utils._jobs.table import JOBS
from generated import OTHERS, SIMULATED, situation_for
from situations import decide

PINNED = Path(__file__).with_name("pinned_plans")


def outline(plan):
    counts = f"{len(plan.problems)} problems, {len(plan.shortfalls)} shortfalls, {len(plan.warnings)} warnings"
    if plan.problems:
        return counts
    work = " ".join(f"{name}={work['mode']}" for name, work in sorted(plan.work.items()))
    steps = " ".join(f"{step.kind}({','.join(step.targets)})".removesuffix("()") for step in plan.steps)
    parts = {"hash": plan.hash, "locks": ",".join(plan.host_locks), "work": work, "steps": steps}
    flags = [name for name in ("again", "skipped", "pause", "ends_cluster", "drift") if getattr(plan, name)]
    return "; ".join([counts, *flags, *(f"{name}: {text}" for name, text in parts.items() if text)])


def outlines(job, seed):
    """With the first round of each pool."""
    plan = decide(job, situation := situation_for(job, seed))
    yield f"{seed}: {outline(plan)}"
    for step in plan.steps if not plan.problems else ():
        if step.kind == "pool_rounds":
            yield f"  round: {outline(plan_round(situation, step.round, JOBS[job]))}"


@pytest.mark.parametrize("job", [*SIMULATED, *OTHERS])
def test_the_plans_stay(job):
    lines = [line for seed in range(30) for line in outlines(job, seed)]
    if os.environ.get("SLIPWAY_PIN"):
        (PINNED / f"{job}.txt").write_text("".join(f"{line}\n" for line in lines))
    assert lines == (PINNED / f"{job}.txt").read_text().splitlines()
