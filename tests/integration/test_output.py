"""What a run prints with no configuration, and with our callback, for a cluster without hosts."""

import os
import re
import subprocess

import pytest
from api_server import api_server
from lab_client import ROOT, as_users_see_it, without_the_lab
from node_owners import Owners

VERSION = "1.34.3"


@pytest.fixture(scope="module")
def owners():
    with api_server(VERSION) as api, (standing_in := Owners(api, api)).running():
        standing_in.node_pool([{"nodes": "2"}])
        standing_in.image = VERSION
        yield standing_in


@pytest.fixture
def run(owners):
    def job(name, callback="default", **variables):
        entry = {"shop": {"slipway_kubeconfig": str(owners.api.kubeconfig)}}
        with as_users_see_it(callback):
            return without_the_lab(name, {"kube_clusters": {"hosts": entry}}, **variables)

    return job


def test_status_of_six_nodes_fits_on_a_screen(owners, run):
    names = [owners.claim(VERSION) for _each in range(6)]
    output = run("status").output
    assert all(re.search(rf"^{name} ", output, re.M) for name in names), output
    assert ("TASK [" in output, len(output.splitlines()) <= 40) == (False, True), output


def test_a_refusal_is_printed_once(run):
    refused = run("replace", nodes="spto-1")
    (cause,) = [line for line in refused.output.splitlines() if line.startswith("- ")]
    assert (refused.status, refused.output.count(cause[2:]), "Origin:" in refused.output) == (2, 1, False), refused


def test_the_plan_comes_first_and_then_each_step(run):
    output = run("replace", "slipway.kube.progress", nodes="spot-1").output
    steps = re.findall(r"^\[shop \d:\d\d] step (\d+) of (\d+): ", output, re.M)
    assert steps == [(str(number + 1), str(len(steps))) for number in range(len(steps))] != [], output
    assert output.index("The plan for the replacement") < output.index("step 1 of")
    assert not re.search(r"PLAY|TASK|\x1b", output), output


def test_a_terminal_has_a_live_view_that_leaves_nothing_behind(owners, tmp_path):
    job = f"{ROOT}/.venv/bin/ansible-playbook -i shop, slipway.kube.replace -e slipway_nodes=spot-2"
    command = f"stty cols 50 rows 24; {job} -e slipway_kubeconfig={owners.api.kubeconfig}"
    environment = {**os.environ, "TERM": "xterm", "ANSIBLE_STDOUT_CALLBACK": "slipway.kube.progress"}
    argv = ["script", "--quiet", "--return", "--command", command, tmp_path / "screen"]
    output = subprocess.run(argv, env=environment, input="", capture_output=True, text=True, check=True).stdout
    views = re.findall(r"(--- \d:\d\d -+\n(?:[^\x1b]*\n))\x1b\[(\d+)F", output)
    assert len(views) == output.count("--- 0:") > 1
    assert all(view.count("\n") == int(erased) and max(map(len, view.splitlines())) < 50 for view, erased in views)
    assert any("on spot-2" in view for view, _erased in views)


def test_a_callback_with_a_format_of_its_own_gets_no_line_of_ours(run):
    output = run("replace", "ansible.builtin.oneline", nodes="spot-3").output
    assert not re.search(r"^\[shop ", output, re.M)


def test_a_wait_says_what_it_is_waiting_for(owners, run):
    owners.stalled = True
    output = run("replace", nodes="spot-4", drain_timeout=30, reboot_timeout=3).output
    assert re.search(r"step \d+ of \d+, after 30 s, waiting: Karpenter is still ending spot-4", output), output


def test_a_step_that_fails_gets_one_line_and_no_dump_of_its_task(owners, run):
    owners.stalled = True
    failed = run("replace", nodes="spot-5", drain_timeout=1, reboot_timeout=1)
    assert (failed.status, len(re.findall(r"^failed: .*spot-5", failed.output, re.M))) == (2, 1), failed.output
    assert not re.search(r"Origin:|=> \{|TASK \[", failed.output), failed.output
