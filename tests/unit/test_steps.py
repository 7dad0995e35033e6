"""Every kind of step has an executor, and the executor asks only for what the step has."""

import dataclasses
import importlib
import inspect
import re
from pathlib import Path

import pytest
import yaml
from ansible_collections.slipway.kube.plugins.module_utils._api import reconnection
from ansible_collections.slipway.kube.plugins.module_utils._model.steps.api import (
    ApiStep,
    IssueToken,
    RevokeTokens,
    Uncordon,
)
from ansible_collections.slipway.kube.plugins.module_utils._model.steps.base import KINDS, from_data
from ansible_collections.slipway.kube.plugins.module_utils._model.steps.hosts import OsStep
from ansible_collections.slipway.kube.plugins.module_utils._model.steps.kubeadm import KubeadmStep
from ansible_collections.slipway.kube.plugins.module_utils._model.steps.machines import IssueMachineTokens
from ansible_collections.slipway.kube.plugins.module_utils._model.steps.node_actions import NodeAction
from ansible_collections.slipway.kube.plugins.modules import kubeadm, node_os, node_step
from ansible_collections.slipway.kube.plugins.plugin_utils._execute.backup_steps import BackupSteps
from ansible_collections.slipway.kube.plugins.plugin_utils._execute.executor import execute

ROOT = Path(__file__).parents[2]
TASKS = ROOT / "roles/run/tasks"
PLUGINS = "ansible_collections.slipway.kube.plugins"
for path in (ROOT / "plugins/module_utils/_model/steps").glob("*.py"):
    importlib.import_module(f"{PLUGINS}.module_utils._model.steps.{path.stem}")
importlib.import_module(f"{PLUGINS}.action.cluster_step")
# The controller's part of the backup's steps keeps these, and hands the host something else.
ON_THE_WAY = {"take_backup": (set(), {"login"}), "unpack_backup": ({"size"}, {"archive"})}
ON_THE_WAY["start_restored"] = ON_THE_WAY["unpack_backup"]


def kinds_of(family):
    return [kind for kind in KINDS.values() if issubclass(kind, family)]


def blank(kind):
    return kind(*([] if each.type == "list[Step]" else None for each in dataclasses.fields(kind)))


def with_includes(name, seen=()):
    text = (TASKS / name).read_text()
    included = set(re.findall(r"(?:include|import)_tasks: (_\w+\.yml)", text)) - {name, *seen}
    return text + "".join(with_includes(each, (name, *seen)) for each in included)


def test_the_runners_are_the_task_files():
    assert {kind.runner for kind in KINDS.values()} == {path.stem for path in TASKS.glob("[!_]*.yml")} - {"main"}


@pytest.mark.parametrize("runner", sorted({kind.runner for kind in KINDS.values()}))
def test_a_task_file_reads_only_what_its_steps_have(runner):
    own = [blank(kind).as_data().keys() for kind in KINDS.values() if kind.runner == runner]
    text = with_includes(f"{runner}.yml").replace("__run_step.checks) | default", "")
    assert set(re.findall(r"__run_step\.(\w+)", text)) <= set().union(*own)


@pytest.mark.parametrize("kind", kinds_of(ApiStep), ids=lambda kind: kind.kind)
def test_a_step_through_the_api_has_an_executor_and_survives_ansible(kind):
    assert kind in execute.registry
    assert from_data(blank(kind).as_data()) == blank(kind)


@pytest.mark.parametrize("kind", kinds_of(NodeAction), ids=lambda kind: kind.kind)
def test_an_action_on_a_node_takes_its_steps_arguments(kind):
    kept, added = ON_THE_WAY.get(kind.kind, (set(), set()))
    names = blank(kind).arguments.keys() - kept | added | ({"secrets"} if kind.needs_token else set())
    on_the_controller = {"store_backup": BackupSteps.store_backup, "confirm_nodes": reconnection.confirm_nodes}
    if kind.kind in on_the_controller:
        inspect.signature(on_the_controller[kind.kind]).bind(None, **dict.fromkeys(names))
    else:
        inspect.signature(node_step._ACTIONS[kind.kind]).bind(**dict.fromkeys(names))


def test_the_modules_know_every_command_and_phase():
    assert {blank(kind).command for kind in kinds_of(KubeadmStep)} == set(kubeadm._COMMANDS)
    assert {blank(kind).as_data()["phase"] for kind in kinds_of(OsStep)} == set(node_os._PHASES) - {"check"}


def tasks_in(tasks):
    for task in tasks:
        yield task
        for section in ("block", "rescue", "always"):
            yield from tasks_in(task.get(section, ()))


def test_a_step_that_a_task_file_spells_out_is_whole():
    tasks = (task for path in TASKS.glob("*.yml") for task in tasks_in(yaml.safe_load(path.read_text())))
    given = [task["slipway.kube.cluster_step"] for task in tasks if "slipway.kube.cluster_step" in task]
    assert {frozenset(each) for each in given} == {frozenset({"step", "context"})}
    spelt_out = [from_data(each["step"]) for each in given if isinstance(each["step"], dict)]
    assert {type(step) for step in spelt_out} == {IssueToken, RevokeTokens, Uncordon, IssueMachineTokens}


def test_every_task_that_starts_a_batch_collects_it():
    tasks = [task for path in TASKS.glob("*.yml") for task in tasks_in(yaml.safe_load(path.read_text()))]
    starting = [task for task in tasks if "__run_batch" in task.get("vars", {})]
    assert starting == [task for task in tasks if task.get("loop") == "{{ __run_side_by_side }}"] != []
    assert {task["loop_control"]["index_var"] for task in starting} == {"__run_turn"}
