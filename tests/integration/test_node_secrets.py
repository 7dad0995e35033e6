"""What a node's agent can read, from a cluster that an earlier release built, and what a repair's evidence holds."""

import base64
import gzip
import json
import subprocess

import pytest
from lab_checks import everywhere, leftovers, node_states
from lab_client import ROOT, attempt, eventually, kubectl, lab, objects, play, quick_to_notice, running_lab, sh
from lab_configs import file, os_configs, service

pytestmark = pytest.mark.long
WITH_TOKENS = "289e763"
WORKERS = ["w1", "w2", "w3"]
# The status of a GET from a host: with the token on standard input, or else as its kubelet.
ASK = """
import http.client, ssl, sys
tls, token = ssl.create_default_context(cafile="/etc/kubernetes/pki/ca.crt"), sys.stdin.read()
if not token:
    tls.load_cert_chain("/var/lib/kubelet/pki/kubelet-client-current.pem")
api = http.client.HTTPSConnection("api.slipway.internal:6444", context=tls)
headers = {"Authorization": "Bearer " + token} if token else {}
api.request("GET", "/api/v1/namespaces/slipway-system/secrets/" + sys.argv[1], headers=headers)
print(api.getresponse().status)
"""


def status_of(secret, host, token=""):
    return int(lab("exec", host, "--", "python3", "-c", ASK, secret, stdin=token))


def settings(edition="one"):
    own = [{**file("/etc/own.conf", f"only-{host}-{edition}"), "hostName": host} for host in ("cp1", *WORKERS)]
    configs = os_configs(*own, service("own", "/bin/sleep infinity", "/etc/own.conf"))
    return {"agent": True, "os_configs": configs, "kubeadm_config": quick_to_notice(), "max_unavailable": 3}


def readers():
    """For each Secret, the hosts whose own file is in it."""
    found = {}
    for name, secret in objects("secrets", "-n", "slipway-system").items():
        slots = (data for slot, data in secret.get("data", {}).items() if slot in ("current", "next"))
        text = "".join(gzip.decompress(base64.b64decode(data)).decode() for data in slots)
        found[name] = [host for host in ("cp1", *WORKERS) if f"only-{host}" in text]
    return found


def reports():
    annotations = (objects("nodes")[host]["metadata"]["annotations"] for host in WORKERS)
    return [json.loads(each.get("slipway.kube/agent", "{}")) for each in annotations]


@pytest.fixture(scope="module", autouse=True)
def token(tmp_path_factory):
    collections = tmp_path_factory.mktemp("release")
    archive = subprocess.run(
        ["git", "-C", ROOT, "archive", "--prefix=ansible_collections/slipway/kube/", WITH_TOKENS],
        capture_output=True,
        check=False,
    )
    if archive.returncode:
        pytest.skip("the checkout has no history")
    subprocess.run(["tar", "-x", "-C", collections], input=archive.stdout, check=True)
    with running_lab(control_planes=1, workers=3):
        given = json.dumps({f"slipway_{key}": value for key, value in {**settings(), "version": "1.33.4"}.items()})
        path = f"ANSIBLE_COLLECTIONS_PATH={collections}"
        lab("run", "--", "env", path, "ansible-playbook", "slipway.kube.bootstrap", "-e", given)
        eventually(lambda: all(reports()))
        yield sh("w1", "cat /etc/slipway/agent.token")


@pytest.fixture
def only_w1_has_ssh(edited_inventory):
    def close(groups):
        for host in WORKERS[1:]:
            groups["kube_node"][host].update(ansible_port=23, ansible_control_path="none")

    return edited_inventory(close)


def test_bootstrap_moves_the_agents_that_are_up_and_empties_the_shared_secret(token, only_w1_has_ssh):
    assert (status_of("osc", "w2", token), readers()["osc"]) == (200, ["cp1", *WORKERS])
    sh("w3", "systemctl stop kubelet slipway-agent")
    eventually(lambda: node_states()["w3"].startswith("NotReady"))
    run = attempt("bootstrap", *only_w1_has_ssh, **settings())
    assert readers() == {"osc": [], "osc.token": [], **{f"node.{host}": [host] for host in WORKERS}}, run
    eventually(lambda: [each.get("reads") for each in reports()] == ["node.w1", "node.w2", None], timeout=40)
    assert everywhere("cat /etc/own.conf", WORKERS) == [f"only-{host}-one" for host in WORKERS]


def test_configure_moves_the_last_one_and_revokes_the_token(token, only_w1_has_ssh):
    sh("w3", "systemctl start kubelet slipway-agent")
    eventually(lambda: node_states()["w3"].startswith("Ready"))
    play("configure", *only_w1_has_ssh, **settings("two"))
    assert everywhere("cat /etc/own.conf", WORKERS) == [f"only-{host}-two" for host in WORKERS]
    assert readers() == {f"node.{host}": [host] for host in WORKERS}
    eventually(lambda: status_of("osc", "w2", token) == 401, timeout=30)
    assert everywhere("ls /etc/slipway/agent.token", WORKERS) == [""] * 3
    assert everywhere("grep -rl only-cp1 /var/lib/slipway /etc/slipway", WORKERS) == [""] * 3
    assert "DrainStarted" not in kubectl("get", "events", "-A")
    assert leftovers() == []
    run = play("configure", *only_w1_has_ssh, **settings("two"))
    assert run.changed == 0, run


def test_a_node_reads_only_its_own_secret():
    assert [status_of(name, "w2") for name in ("node.w1", "node.w2", "")] == [403, 200, 403]


def test_a_secret_goes_with_its_node_and_a_new_node_gets_one():
    play("reset", "--limit=w3", confirm="kubernetes", **settings("two"))
    eventually(lambda: "w3" not in kubectl("get", "secrets,roles,rolebindings", "-n", "slipway-system"), timeout=40)
    play("bootstrap", **settings("two"))
    assert readers() == {f"node.{host}": [host] for host in WORKERS}


def test_evidence_has_no_environment(tmp_path):
    variables = [
        {"name": "PASSWORD", "value": "planted-first\nplanted-second"},
        {"name": "MISSING", "valueFrom": {"secretKeyRef": {"name": "absent", "key": "it"}}},
    ]
    container = {"name": "web", "image": "lab.test/web", "args": ["--key=planted-third"], "env": variables}
    spec = {"nodeName": "w1", "containers": [container]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "stuck"}, "spec": spec}
    kubectl("apply", "-f", "-", stdin=json.dumps(pod))
    eventually(lambda: "planted-second" in sh("w1", "journalctl --unit=kubelet --lines=100"), timeout=60)
    sh("w1", "systemd-run --quiet /bin/false planted-fourth; systemctl stop slipway-agent kubelet")
    eventually(lambda: node_states()["w1"].startswith("NotReady"))
    run = play("remediate", "-vvv", unhealthy_after=0, report_dir=str(tmp_path), **settings("two"))
    evidence = next(tmp_path.glob("kubernetes/evidence/w1-*.txt")).read_text()
    assert "planted" not in evidence + run.output + sh("w1", "cat /var/log/slipway/evidence-*")
    assert all(part in evidence for part in ("inactive (dead)", "start failed in pod stuck_default", "absent")), (
        evidence
    )
