"""Three minors on 3+3, under load, with the controller killed along the way. Run by `make lab-test-long`."""

import json
import re
import subprocess

import pytest
from lab_checks import leftovers, node_states
from lab_client import (
    LAB,
    assert_refused,
    attempt,
    deploy_web,
    eventually,
    kill_after,
    kubectl,
    play,
    requests_from,
    running_lab,
    sh,
    start,
)

pytestmark = pytest.mark.long
OLD, NEW = "1.31.4", "1.34.3"
HOSTS = ["cp1", "cp2", "cp3", "w1", "w2", "w3"]
# On w3, through its own load balancer. A write fails only after five seconds of retries.
WRITER = """
import http.client, json, os, ssl, time
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
tls.load_verify_locations("/etc/kubernetes/pki/ca.crt")
tls.load_cert_chain("/var/lib/kubelet/pki/kubelet-client-current.pem")
def write(number):
    api = http.client.HTTPSConnection("api.slipway.internal:6444", context=tls, timeout=1.5)
    body = json.dumps({"metadata": {"annotations": {"written": str(number)}}})
    api.request("PATCH", "/api/v1/nodes/w3", body, {"Content-Type": "application/merge-patch+json"})
    return api.getresponse().status == 200
sent = failed = 0
while not os.path.exists("/run/stop-writer"):
    sent, deadline = sent + 1, time.time() + 5
    while True:
        try:
            if write(sent): break
        except (OSError, http.client.HTTPException): pass
        if time.time() > deadline:
            failed += 1
            print(time.strftime("%X"))
            break
        time.sleep(0.2)
    time.sleep(1)
print(f"Failed writes: {failed} of {sent}")
"""


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with running_lab(control_planes=3, workers=3):
        play("bootstrap", version=OLD)
        deploy_web()
        yield


def manifests(host):
    return sh(host, "sha256sum /etc/kubernetes/manifests/*")


def test_blockers_leave_the_cluster_untouched(edited_inventory):
    def state():
        return {host: sh(host, "ls -l /opt/slipway /usr/local/bin; cat /var/lib/kubelet/config.yaml") for host in HOSTS}

    before = state(), manifests("cp1")
    kubectl("create", "pdb", "second", "--selector=app=web", "--max-unavailable=1")
    scratch = json.dumps({"spec": {"terminationGracePeriodSeconds": 0, "volumes": [{"name": "v", "emptyDir": {}}]}})
    kubectl("run", "scratch", "--image=lab.test/web", f"--overrides={scratch}")
    kubectl("wait", "pod/scratch", "--for=condition=Ready")
    sh("cp3", "pkill -STOP -x kube-scheduler")
    run = attempt("upgrade", version=NEW, registry_mirrors={"registry.k8s.io": "http://10.77.0.1"})
    sh("cp3", "pkill -CONT -x kube-scheduler")
    kubectl("delete", "pdb/second", "pod/scratch")
    image = "no registry has registry.k8s.io/kube-apiserver:v1.32.3"
    assert_refused(run, "default/second", "emptyDir", "control plane on cp3 is unhealthy: kube-scheduler", image)
    assert_refused(attempt("upgrade", version=NEW, versions={"1.32": "1.32.99"}), "the mirror lacks")
    lacking = edited_inventory(lambda groups: groups["kube_control_plane"].pop("cp3"))
    assert_refused(attempt("upgrade", *lacking, version=NEW), "cp3: is a control-plane Node")
    kubectl("get", "--raw", "/apis/flowcontrol.apiserver.k8s.io/v1beta3/flowschemas")
    assert_refused(attempt("upgrade", version=NEW), "flowschemas in flowcontrol.apiserver.k8s.io/v1beta3 is gone")
    assert (state(), manifests("cp1")) == before
    assert leftovers() == []


def stop_at_a_broken_api_server(wanted):
    """The staged image is swapped for one that has no API server in it."""
    image, others = "registry.k8s.io/kube-apiserver:v1.32.3", {host: manifests(host) for host in ("cp2", "cp3")}
    kill_after("Record the versions on the way", "upgrade", **wanted)
    ctr = "ctr -n k8s.io images tag --force"
    sh("cp1", f"{ctr} {image} lab.test/good:1; {ctr} registry.k8s.io/kube-scheduler:v1.32.3 {image}")
    assert_refused(attempt("upgrade", **wanted, node_timeout=15), "kube-apiserver", "before-1.32.3.tar.gz")
    assert {host: manifests(host) for host in others} == others
    sh("cp1", f"{ctr} lab.test/good:1 {image}; systemctl restart kubelet")
    eventually(lambda: attempt("plan", **wanted).status == 0, timeout=300)


def test_three_minors_with_one_drain_each_survive_kills():
    wanted = {"version": NEW, "ignore_preflight_errors": "SystemVerification,RemovedAPIs"}
    wanted["plan_hash"] = re.search(r"Plan hash: (\w+)", play("plan", **wanted).output)[1]
    writer = subprocess.Popen([LAB, "exec", "w3", "--", "python3", "-c", WRITER], stdout=subprocess.PIPE, text=True)
    with requests_from("w3") as load:
        kill_after("Start afresh", "upgrade", seconds=3, **wanted)
        stop_at_a_broken_api_server(wanted)
        kill_after("Check the lock. Next: cp2's control plane", "upgrade", seconds=15, **wanted)
        kill_after("Uncordon cp3", "upgrade", seconds=3, **wanted)
        kill_after("Drain batch", "upgrade", seconds=1.5, **wanted)
        first = start("upgrade", **wanted)
        for line in first.stdout:
            if "Prepare the hosts" in line:
                break
        second = attempt("upgrade", **wanted)
        output = first.communicate()[0]
    sh("w3", "touch /run/stop-writer")
    writes = writer.communicate()[0]
    print(load, writes)
    assert first.returncode == 0, output[-4000:]
    assert re.search(rf"locked by upgrade by .* process {first.pid}", second.output), second
    assert node_states() == dict.fromkeys(HOSTS, f"Ready v{NEW}")
    assert leftovers() == []
    for host in HOSTS:
        events = sh(host, "journalctl -u kubelet -o cat")
        assert set(re.findall(r'kubeletVersion="v(\S+)"', events)) == {OLD, NEW}
        assert sh(host, "journalctl -u slipway-kubeadm -o cat | grep -o 'kubeadm-1[.0-9]*' | uniq").split() == [
            f"kubeadm-{version}" for version in (OLD, "1.32.3", "1.33.4", NEW)
        ]
    assert re.fullmatch(r"Failed requests: 0 of \d{3,}", "\n".join(load))
    assert re.fullmatch(r"Failed writes: 0 of \d{3,}\n", writes)
    assert play("upgrade", **wanted).changed == 0
