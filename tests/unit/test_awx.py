"""The files for AWX, under the real `awx import` and ansible-builder."""

import json
import subprocess

import pytest
import yaml
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible_collections.slipway.kube.plugins.module_utils._awx.limit import limit
from ansible_collections.slipway.kube.plugins.module_utils._awx.workflow import Cluster, workflows
from ansible_collections.slipway.kube.plugins.module_utils._jobs.table import JOBS
from ansible_collections.slipway.kube.plugins.module_utils._model.host import MachinePool
from ansible_collections.slipway.kube.plugins.module_utils._rollout.pool_machines import is_named_for
from awx_jobs import IMPORT_FILE, IMPORTED, TEMPLATES
from awx_server import FIELDS, NODE, WORKFLOW, awx_server
from lab_client import ROOT, assert_refused, without_the_lab

pytestmark = pytest.mark.playbook

ROLLOUTS = [job.name for job in JOBS.values() if job.rolls]
UPGRADE = TEMPLATES["Slipway upgrade"]
SERVERS = {"name": "cp", "role": "control_plane", "adopt": ["old-1"]}


@pytest.fixture
def awx():
    with awx_server() as server:
        take(server, IMPORT_FILE)
        yield server


def take(awx, file):
    result = awx.take(file)
    assert (result.returncode, result.stderr) == (0, "")


def edges(awx, workflow):
    nodes = awx.all(NODE, workflow_job_template=workflow["id"])
    return {each["identifier"]: [awx.objects[n]["identifier"] for n in each.get("success_nodes", [])] for each in nodes}


def test_every_playbook_has_a_template_whose_survey_leaves_the_inventory_alone():
    assert {ROOT / each["playbook"] for each in TEMPLATES.values()} == set(ROOT.glob("playbooks/[!_]*.yml"))
    spec = yaml.safe_load((ROOT / "roles/observe/meta/argument_specs.yml").read_text())
    for name, template in TEMPLATES.items():
        assert template["playbook"] == f"playbooks/{name.split()[1]}.yml"
        assert (template["survey_enabled"], template["job_slice_count"]) == (True, 1)
        for question in template["related"]["survey_spec"]["spec"]:
            assert question["variable"] in spec["argument_specs"]["main"]["options"]
            assert "default" not in question


def test_the_import_makes_everything_and_a_second_one_nothing(awx):
    for kind in FIELDS.keys() - {NODE}:
        for written in IMPORTED[f"{kind}s"]:
            (stored,) = awx.all(kind, name=written["name"])
            assert {*written, *written.get("related", ())} - {"natural_key", "related", "workflow_nodes"} <= set(stored)
    workflow, tried = awx.all(WORKFLOW)
    assert edges(awx, tried) == {"plan": ["trial"], "trial": ["approve"], "approve": ["commit"], "commit": []}
    launched = [awx.all(NODE, identifier=name)[0]["unified_job_template"] for name in ("trial", "commit")]
    assert [awx.objects[each]["extra_vars"] for each in launched] == ["slipway_trial: true", "slipway_trial: false"]
    assert edges(awx, workflow) == {"plan": ["approve"], "approve": ["upgrade"], "upgrade": []}
    assert "create_approval_template" in awx.all(NODE, identifier="approve")[0]
    for schedule in awx.all("schedule"):
        questions = awx.objects[schedule["unified_job_template"]]["survey_spec"]["spec"]
        assert not any(question["required"] for question in questions)
    before = json.dumps(awx.objects)
    take(awx, IMPORT_FILE)
    assert json.dumps(awx.objects) == before


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("{<<: *template, name: Slipway plan}", "{type: job_template, name: Slipway plan}", "a reference is empty"),
        ("required: true,", "required: sure,", "'sure'"),
    ],
)
def test_a_wrong_key_or_survey_would_be_noticed(tmp_path, right, wrong, cause):
    (tmp_path / "file.yml").write_text(IMPORT_FILE.read_text().replace(right, wrong))
    with awx_server() as awx:
        result = awx.take(tmp_path / "file.yml")
    assert result.returncode == 1
    assert cause in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "has nothing for AWX"),
        ("- hosts: all", "has nothing for AWX"),
        ("job_template: []", "imports no job_template"),
    ],
)
def test_a_file_that_is_not_for_awx_is_refused_before_any_request(tmp_path, content, cause):
    (tmp_path / "file.yml").write_text(content)
    argv = [ROOT / ".venv/bin/python", ROOT / "extensions/awx/load.py", tmp_path / "file.yml"]
    result = subprocess.run(argv, capture_output=True, text=True, env={}, check=False)
    assert (result.returncode, cause in result.stderr) == (1, True)


def test_ansible_builder_takes_the_execution_environment(tmp_path):
    definition = ROOT / "extensions/awx/execution-environment.yml"
    subprocess.run([ROOT / ".venv/bin/ansible-builder", "create", "-f", definition], cwd=tmp_path, check=True)
    assert (tmp_path / "context/_build/requirements.txt").read_text() == (ROOT / "requirements.txt").read_text()


def selected(pattern, groups):
    inventory = InventoryManager(DataLoader(), parse=False)
    for group, hosts in groups.items():
        inventory.add_group(group)
        for host in hosts:
            inventory.add_host(host, group)
    inventory.subset(pattern)
    return {host.name for host in inventory.get_hosts()}


ODD = ["a", "b", "a.b", "a-b", "a,b", "a:b", "a b", "!a", "&a", "@a", "~a", "-a", "a*", "a[0]", "fd00::1", "nœud", "a$"]


@pytest.mark.parametrize("hosts", [*([host] for host in ODD), ODD[2:]], ids=str)
def test_a_limit_selects_its_hosts_whatever_their_names(hosts):
    assert selected(limit("shop", hosts, [], {"all": ODD}), {"all": ODD}) == set(hosts)


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ({"eu_1": ["a", "b"]}, "eu_1"),
        ({"eu_1": ["a"]}, "a,b"),
        ({"eu_1": ["a", "b", "c"]}, "a,b"),
        ({"canaries": ["a", "b"]}, "a,b"),
        ({"eu_1": ["a", "b"], "all": ["a", "b", "eu_1"]}, "a,b"),
    ],
)
def test_a_group_stands_for_a_cluster_only_if_it_has_its_name_and_its_hosts(groups, expected):
    assert limit("eu-1", ["a", "b"], [], {"all": ["a", "b", "c"], **groups}) == expected


def test_a_limit_takes_in_the_machines_that_are_added_later():
    machine, stranger = "eu-1-cp-0000abcdef-12345", "eu-1-cp-2"
    assert is_named_for(machine, "EU.1", MachinePool(SERVERS, {}, {}))
    pattern = limit("EU.1", ["entry"], [SERVERS], {"all": ["entry", stranger]})
    assert selected(pattern, {"all": ["entry", stranger, machine, "old-1"]}) == {"entry", machine, "old-1"}


def test_200_clusters_need_an_edge_for_each_wave_and_none_for_a_cluster(awx, tmp_path):
    made = workflows(UPGRADE, [Cluster([2, 10, 0][n % 3], f"c{n}", f"c{n}") for n in range(200)])
    (tmp_path / "file.yml").write_text(yaml.safe_dump({"workflow_job_templates": made}))
    take(awx, tmp_path / "file.yml")
    outer, *waves = (edges(awx, awx.all(WORKFLOW, name=each["name"])[0]) for each in made)
    assert outer == {"wave 0": ["wave 2"], "wave 2": ["wave 10"], "wave 10": []}
    assert [(len(wave), any(wave.values())) for wave in waves] == [(66, False), (67, False), (67, False)]


def test_a_cluster_that_changes_its_wave_is_not_left_in_the_old_one():
    def names(wave, hosts):
        return {each["name"] for each in workflows(UPGRADE, [Cluster(0, "a", "a"), Cluster(wave, "b", hosts)])}

    assert names(0, "b1") == names(0, "b1,b2")
    assert not names(0, "b1") & names(1, "b1")


FLEET = {
    "kube_control_plane": {"hosts": {"cp1": {"slipway_cluster": "canary"}}},
    "kube_node": {"hosts": {"w1": {"slipway_cluster": "canary"}}},
    "kube_clusters": {"hosts": {"canary": {}, **{name: {"slipway_wave": "1"} for name in "abc"}}},
}


def test_the_playbook_writes_what_awx_imports(awx, tmp_path):
    def generate(*options):
        run = without_the_lab("awx_workflow", FLEET, *options, report_dir=str(tmp_path / "new"), max_clusters="2")
        assert run.status == 0, run
        return run.changed

    assert (generate("--check"), list(tmp_path.iterdir())) == (1, [])
    assert (generate(), generate()) == (1, 0)
    assert {path.name for path in tmp_path.glob("new/*")} == {f"awx-{job}.yml" for job in ROLLOUTS}
    take(awx, tmp_path / "new/awx-patch.yml")
    outer, *stages = awx.all(WORKFLOW)[2:]
    assert outer["survey_spec"] == TEMPLATES["Slipway patch"]["related"]["survey_spec"]
    first, second = "wave 1, group 1", "wave 1, group 2"
    assert edges(awx, outer) == {"wave 0": [first], first: [second], second: []}
    assert [edges(awx, stage) for stage in stages] == [{"canary": []}, {"a": [], "b": []}, {"c": []}]
    (canary,) = awx.all(NODE, identifier="canary")
    assert (canary["limit"], awx.objects[canary["unified_job_template"]]["name"]) == ("canary,cp1,w1", "Slipway patch")


@pytest.mark.parametrize(
    ("groups", "options", "cause"),
    [
        ({}, [], "Check the inventory's path"),
        (FLEET, [], "MissingVariable: Set slipway_report_dir"),
        (
            FLEET,
            ["--limit=cp1"],
            "--limit leaves out a, b, c, canary, w1",
        ),
        (FLEET, ["-eslipway_wave=soon"], "slipway_wave"),
        ({**FLEET, "kube_node": {"hosts": {"w1": {"slipway_cluster": "a"}}}}, [], "slipway_wave differs between a and"),
    ],
)
def test_the_playbook_refuses(groups, options, cause):
    assert_refused(without_the_lab("awx_workflow", groups, *options), cause)
