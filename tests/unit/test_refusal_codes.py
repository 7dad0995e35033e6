"""Every refusal has a code, and the manual explains each."""

import copy
import re
from pathlib import Path
from typing import get_args

from ansible_collections.slipway.kube.plugins.module_utils._model.findings import Finding
from ansible_collections.slipway.kube.plugins.module_utils._model.plan import Plan
from ansible_collections.slipway.kube.plugins.module_utils._model.refusals import Code, coded, of_findings, refusal

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs/refusals.md").read_text()
SOURCE = "".join(path.read_text() for path in ROOT.glob("plugins/**/*.py") if path.name != "refusals.py")


def test_the_manual_names_each_code_and_each_blockers_reason():
    reasons = set(re.findall(r'\.block\(\s*"(\w+)"', SOURCE))
    assert {"Downgrade", "LocalVolume", "PodWillNotFit"} <= reasons
    assert {*get_args(Code), *reasons} <= set(re.findall(r"`(\w+)`", PAGE))


def test_no_code_is_unused():
    explained = re.findall(r"(?m)^\| `(\w+)` \|", PAGE)
    assert not [code for code in {*get_args(Code), *explained} if f'"{code}"' not in SOURCE]


def test_a_plan_hands_ansible_plain_text_with_the_most_exact_code():
    plan = Plan(problems=coded("NotRestorable", ["etcd is external.", refusal("LeftOut", "cp2 is left out.")]))
    plan.problems += of_findings([Finding("BarePod", "a/b", "Pod a/b has no controller.")])
    data = copy.deepcopy(plan).as_data()
    assert data["codes"] == ["NotRestorable", "LeftOut", "BarePod"]
    assert data["problems"] == ["etcd is external.", "cp2 is left out.", "Pod a/b has no controller."]
    assert set(map(type, data["problems"])) == {str}
