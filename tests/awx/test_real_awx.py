"""The files for AWX in a real one, which builds and upgrades a lab cluster. Run by `make awx-test`."""

import json
import subprocess

import pytest
from awx_jobs import TEMPLATES
from lab_checks import leftovers, node_states
from lab_client import ROOT, eventually, lab, play, running_lab, sh
from real_awx import IN_THE_LAB, LOGIN, URL, install, process, real_awx

OLDEST, OLD, NEW = "1.32.3", "1.33.4", "1.34.3"
JOBS, WORKFLOWS = "job_templates", "workflow_job_templates"


@pytest.fixture(scope="module")
def awx():
    install()
    with running_lab(control_planes=1, workers=1), real_awx() as server:
        server.add_the_lab()
        yield server


def run(awx, name, status="successful", **fields):
    job = awx.ended("jobs", awx.launch(JOBS, name, **fields))
    assert job["status"] == status, output(awx, job)
    return job


def output(awx, job):
    eventually(lambda: awx.get(f"jobs/{job['id']}/")["event_processing_finished"])
    return awx.text(f"jobs/{job['id']}/stdout/?format=txt_download")


def page(job):
    """What the job's Details show of the cluster."""
    (cluster,) = job["artifacts"]["slipway_results"]["clusters"].values()
    return cluster["outcome"], "\n".join(cluster["summary"])


def jobs_of(awx, workflow):
    return awx.all("jobs", unified_job_node__workflow_job=workflow)


def waiting_approval(awx, workflow):
    def waiting():
        return awx.all("workflow_approvals", status="pending", unified_job_node__workflow_job=workflow)

    eventually(lambda: waiting() or awx.get(f"workflow_jobs/{workflow}/")["finished"], 600)
    assert waiting(), output(awx, jobs_of(awx, workflow)[-1])
    return f"workflow_approvals/{waiting()[0]['id']}/"


def assert_succeeds(awx, workflow):
    assert awx.ended("workflow_jobs", workflow)["status"] == "successful", output(awx, jobs_of(awx, workflow)[-1])


def at(version):
    return dict.fromkeys(("cp1", "w1"), f"Ready v{version}")


def test_awx_import_makes_every_template(awx):
    subprocess.run(
        [*IN_THE_LAB, *LOGIN, "awx", "import", "-f", "yaml"], input=awx.edited_file().read_bytes(), check=True
    )
    assert {each["name"] for each in awx.all(JOBS)} == set(TEMPLATES)


def test_bootstrap_builds_the_cluster_and_a_check_finds_nothing_to_do(awx):
    answers = {"slipway_version": OLDEST}
    assert page(run(awx, "Slipway bootstrap", extra_vars=answers))[0] == "done"
    assert node_states() == at(OLDEST)
    assert page(run(awx, "Slipway bootstrap", extra_vars=answers, job_type="check"))[0] == "unchanged"


def test_a_refusal_is_on_the_jobs_page_and_names_the_version_as_typed(awx):
    outcome, words = page(run(awx, "Slipway upgrade", "failed", extra_vars={"slipway_version": "1.30"}))
    assert (outcome, "1.30" in words) == ("refused", True), words


def test_an_approval_outlasts_an_import_through_the_gateways_paths_and_the_upgrade_follows(awx):
    workflow = awx.launch(WORKFLOWS, "Slipway approved upgrade", extra_vars={"slipway_version": "1.33"})
    approval = waiting_approval(awx, workflow)
    outcome, words = page(jobs_of(awx, workflow)[0])
    assert (outcome, OLD in words, node_states()) == ("planned", True, at(OLDEST))
    before = len((awx.folder / "requests.log").read_text())
    awx.load(awx.edited_file(), "AWXKIT_API_BASE_PATH=/api/controller/")
    asked = (awx.folder / "requests.log").read_text()[before:]
    assert ("PUT /api/controller/v2/" in asked, " /api/v2/" in asked) == (True, False)
    assert awx.get(approval)["status"] == "pending"
    awx.post(f"{approval}approve/")
    assert_succeeds(awx, workflow)
    outcome, words = page(jobs_of(awx, workflow)[-1])
    assert (outcome, OLD in words, node_states(), leftovers()) == ("done", True, at(OLD), [])


def test_a_trial_waits_for_its_approval_and_is_then_committed(awx):
    workflow = awx.launch(WORKFLOWS, "Slipway tried upgrade", extra_vars={"slipway_version": "1.34"})
    approval = waiting_approval(awx, workflow)
    assert node_states() == at(OLD)
    assert "--emulated-version=1.33" in sh("cp1", "cat /etc/kubernetes/manifests/kube-apiserver.yaml")
    awx.post(f"{approval}approve/")
    assert_succeeds(awx, workflow)
    assert node_states() == at(NEW)


def test_a_generated_workflow_runs_its_waves(awx):
    play("awx_workflow", report_dir=str(awx.folder))
    awx.load(awx.folder / "awx-configure.yml")
    (outer,) = awx.all(WORKFLOWS, name__regex="^Slipway configure in waves [0-9a-f]+$")
    assert_succeeds(awx, awx.launch(WORKFLOWS, outer["name"]))
    assert page(awx.all("jobs", name="Slipway configure")[-1])[0] == "unchanged"


def test_slices_are_refused(awx):
    awx.text(f"{JOBS}/{awx.id_of(JOBS, 'Slipway reboot')}/", "-XPATCH", "--json", '{"job_slice_count": 2}')
    sliced = awx.launch(JOBS, "Slipway reboot")
    assert awx.ended("workflow_jobs", sliced)["status"] == "failed"
    assert ["job slicing to 1" in output(awx, job) for job in jobs_of(awx, sliced)] == [True, True]


def test_an_alert_launches_remediate_through_the_gateways_paths(awx):
    token = awx.post("tokens/", scope="write")["token"]
    rulebook = [ROOT / "extensions/eda/rulebooks/remediate_in_awx.yml", "-E", "WEBHOOK_TOKEN,WEBHOOK_PORT"]
    controller = ["--controller-url", f"{URL}/api/controller/", "--controller-token", token]
    # The lab's registry has the default port.
    argv = [
        *IN_THE_LAB,
        "env",
        "WEBHOOK_TOKEN=t",
        "WEBHOOK_PORT=5055",
        "ansible-rulebook",
        "-r",
        *rulebook,
        *controller,
    ]
    alert = ["-HAuthorization: Bearer t", "--json", json.dumps({"status": "firing"}), "http://127.0.0.1:5055/"]
    with process(argv, awx.folder / "rulebook.log"):
        lab("run", "--", "curl", "--fail", "--retry", "60", "--retry-delay", "1", "--retry-connrefused", *alert)
        eventually(lambda: awx.all("jobs", name="Slipway remediate"))
    (job,) = awx.all("jobs", name="Slipway remediate")
    assert awx.ended("jobs", job["id"])["status"] == "successful", output(awx, job)
    assert "POST /api/controller/v2/job_templates/" in (awx.folder / "requests.log").read_text()
