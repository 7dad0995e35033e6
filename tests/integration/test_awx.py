"""Jobs as AWX and Event-Driven Ansible run them, for two clusters without hosts."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import urllib.error
import urllib.request

import pytest
import yaml
from api_server import api_server
from awx_jobs import IMPORT_FILE, IMPORTED, bare_environment, launch, pinning_project, repository
from awx_server import awx_server
from lab_client import ROOT, assert_refused, eventually
from node_owners import NODES, Owners
from ocm_server import CLIENT_ID, CLIENT_SECRET, ROLE, ocm_server

pytestmark = pytest.mark.long
OLD, NEW = "1.33.4", "1.34.3"
TOKEN = "the-token"


@pytest.fixture(scope="module")
def clusters():
    with api_server(NEW) as first, api_server(NEW) as second, contextlib.ExitStack() as running:
        owners = {"canary": Owners(first, first), "shop": Owners(second, second)}
        for each in owners.values():
            running.enter_context(each.running())
            each.deployment(OLD, 1)
        eventually(lambda: all(each.api.items(NODES) for each in owners.values()))
        yield owners


@pytest.fixture(scope="module")
def kubeconfig(clusters):
    """With a context for each cluster, and no current one."""
    merged = {"apiVersion": "v1", "kind": "Config", "contexts": [], "clusters": [], "users": []}
    for name, owners in clusters.items():
        own = json.loads(owners.api.kubeconfig.read_text())
        merged["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
        for key in ("clusters", "users"):
            merged[key].append({**own[key][0], "name": name})
    return json.dumps(merged)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return repository(tmp_path_factory.mktemp("awx"))


@pytest.fixture(scope="module")
def pinning(project):
    return pinning_project(project.parent, project)


def inventory(**variables):
    shared = {"ansible_ssh_executable": "/bin/false", "slipway_version": NEW, **variables}
    entries = {"canary": {}, "shop": {"slipway_wave": 1}}
    return {"all": {"vars": shared, "children": {"kube_clusters": {"hosts": entries}}}}


@pytest.fixture(scope="module")
def run(project, kubeconfig):
    def job(name, answers=(), source=project, variables=(), **options):
        credentials = {"Slipway kubeconfig": {"kubeconfig": kubeconfig}}
        return launch(source, name, inventory(**dict(variables)), dict(answers), credentials=credentials, **options)

    return job


@pytest.fixture(scope="module")
def blank_plan(run):
    """No question is answered, and the inventory spares the workers."""
    blank = dict.fromkeys(("slipway_version", "slipway_control_plane_only", "slipway_max_unavailable"), "")
    return run("Slipway plan", blank, variables={"slipway_control_plane_only": True})


def versions(clusters):
    nodes = (node for owners in clusters.values() for node in owners.api.items(NODES))
    return [node["status"]["nodeInfo"]["kubeletVersion"][1:] for node in nodes]


def outcomes(job):
    assert job.status == 0, job
    return {name: each["outcome"] for name, each in job.artifacts["slipway_results"]["clusters"].items()}


def nodes_of(workflow):
    return workflow["related"]["workflow_nodes"]


def test_the_repository_is_a_project_and_an_empty_answer_is_the_inventorys_value(blank_plan):
    assert outcomes(blank_plan) == {"canary": "unchanged", "shop": "unchanged"}


def test_a_slice_is_refused(run, clusters):
    assert_refused(run("Slipway upgrade", passed={"awx_workflow_job_name": "Slipway upgrade"}), "job slicing to 1")
    assert versions(clusters) == [OLD, OLD]


def test_upgrade_refuses_what_was_not_approved(run, blank_plan, clusters):
    upgrade = run("Slipway upgrade", passed=blank_plan.artifacts)
    assert_refused(upgrade, "Another plan was approved")
    assert upgrade.artifacts["slipway_results"]["succeeded"] is False
    assert versions(clusters) == [OLD, OLD]


def test_a_project_that_pins_the_collection_upgrades_as_approved_with_answers_in_text(run, pinning, clusters):
    (installed,) = pinning.parent.glob("*.requirements/*/slipway/kube")
    assert not (installed / "playbooks/collections").exists()
    workflow = IMPORTED["workflow_job_templates"][0]
    first, last = (node["unified_job_template"]["name"] for node in nodes_of(workflow)[::2])
    answers = {"slipway_control_plane_only": "false", "slipway_max_unavailable": "2", "slipway_drain_timeout": "60"}
    passed, sparing = {**answers, "awx_workflow_job_name": workflow["name"]}, {"slipway_control_plane_only": True}
    plan = run(first, source=pinning, variables=sparing, passed=passed)
    assert outcomes(plan) == {"canary": "planned", "shop": "planned"}
    upgrade = run(last, source=pinning, variables=sparing, passed={**plan.artifacts, **passed})
    assert outcomes(upgrade) == {"canary": "done", "shop": "done"}
    assert versions(clusters) == [NEW, NEW]


def test_each_job_of_a_generated_workflow_upgrades_its_own_cluster(run, pinning, clusters, tmp_path):
    for owners in clusters.values():
        owners.deployment(OLD, 1)
    generated = run("Slipway awx_workflow", {"slipway_report_dir": str(tmp_path)}, source=pinning)
    assert generated.status == 0, generated
    _outer, *waves = yaml.safe_load((tmp_path / "awx-upgrade.yml").read_text())["workflow_job_templates"]
    eventually(lambda: versions(clusters) == [OLD, OLD])
    artifacts, seen = {}, []
    for wave in waves:
        (node,) = nodes_of(wave)
        passed = {**artifacts, "awx_workflow_job_name": wave["name"]}
        job = run(node["unified_job_template"]["name"], limit=node["limit"], passed=passed)
        artifacts = job.artifacts
        seen.append((outcomes(job), versions(clusters)))
    assert seen == [({"canary": "done"}, [NEW, OLD]), ({"shop": "done"}, [NEW, NEW])]


def test_a_service_account_arrives_in_the_environment(project):
    with ocm_server() as ocm:
        settings = {"role_arn": ROLE, **{name: ocm.access[name] for name in ("url", "token_url")}}
        entry = {"kube_clusters": {"hosts": {"shop": {"slipway_autonode": settings}}}}
        account = {"Slipway OCM": {"client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}}
        job = launch(project, "Slipway autonode", entry, credentials=account)
        assert job.status == 0, job
        assert ocm.bodies("PATCH")
        assert CLIENT_SECRET not in job.output


@contextlib.contextmanager
def rulebook(name, pinning, folder, *options):
    """Gives a function that posts an alert and returns the HTTP status, and one that reads the output."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = {
        **bare_environment(folder),
        "ANSIBLE_COLLECTIONS_PATH": f"{pinning}.requirements",
        "PYTHONUNBUFFERED": "1",
        "WEBHOOK_TOKEN": TOKEN,
        "WEBHOOK_PORT": str(port),
    }
    argv = [ROOT / ".venv/bin/ansible-rulebook", "-r", f"slipway.kube.{name}", "-E", "WEBHOOK_TOKEN,WEBHOOK_PORT"]
    log = folder / "log"

    def post(status, token=TOKEN):
        text = {"node": "{{ 6 * 7 }}", "summary": "from the alert"}
        alerts = [{"status": status, "labels": text, "annotations": text}]
        body = json.dumps({"version": "4", "status": status, "alerts": alerts, "commonLabels": text}).encode()
        request = urllib.request.Request(f"http://127.0.0.1:{port}/", body, {"Authorization": f"Bearer {token}"})
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=10) as answer:
                return answer.status
        except urllib.error.HTTPError as error:
            return error.code
        except OSError:
            assert process.poll() is None, log.read_text()
            return None

    with log.open("w") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen([*argv, *options], cwd=folder, env=environment, start_new_session=True, **streams)
    try:
        eventually(lambda: post("resolved"), 60)
        yield post, log.read_text
    finally:
        print(log.read_text())
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_an_alert_runs_remediate_and_none_of_its_text_gets_there(pinning, kubeconfig, tmp_path):
    (tmp_path / "kubeconfig").write_text(kubeconfig)
    # The report's folder shows what the playbook knows of the event.
    reports = str(tmp_path) + "/{{ ansible_eda.event.payload | join('+') }}"
    hosts = inventory(slipway_kubeconfig=str(tmp_path / "kubeconfig"), slipway_report_dir=reports)
    (tmp_path / "hosts.json").write_text(json.dumps(hosts))
    with rulebook("remediate", pinning, tmp_path, "-i", "hosts.json") as (post, output):
        assert post("firing", token="another") == 401
        assert post("firing") == 200
        eventually(lambda: "PLAY RECAP" in output(), 60)
    report = json.loads((tmp_path / "status/remediate.json").read_text())
    assert (report["succeeded"], [each["name"] for each in report["clusters"]]) == (True, ["canary", "shop"])


def test_a_burst_of_alerts_launches_one_job_in_awx(pinning, tmp_path):
    with awx_server() as awx:
        awx.take(IMPORT_FILE)
        controller = ("--controller-url", awx.url, "--controller-token", "any")
        with rulebook("remediate_in_awx", pinning, tmp_path, *controller) as (post, _output):
            assert [post("firing") for _each in range(3)] == [200] * 3
            eventually(lambda: awx.launches, 60)
    assert awx.launches == [("Slipway remediate", {"limit": "all", "extra_vars": {}})]
