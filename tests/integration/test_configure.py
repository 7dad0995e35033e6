"""`configure` and the node agent, on one control-plane host and three workers. Run by `make lab-test-long`."""

import base64
import json
import re
import subprocess

import pytest
from lab_checks import boots, everywhere, footprint, leftovers, node_states, started
from lab_client import (
    LAB,
    assert_refused,
    attempt,
    eventually,
    kill_after,
    kubectl,
    lab,
    objects,
    play,
    running_lab,
    sh,
)
from lab_configs import file, kubeadm_config, os_configs, service, static_pod

pytestmark = pytest.mark.long
VERSION = "1.33.4"
HOSTS = ["cp1", "w1", "w2", "w3"]
SLEEPER = service("mine", "/bin/sleep infinity", "/etc/mine.conf")
REBOOTS = [{"path": "/etc/modprobe.d", "action": "reboot"}]
SECRET = {"kind": "Secret", "metadata": {"name": "s"}, "stringData": {"k": "correct-horse"}}
FROM_SECRET = {"path": "/etc/mine.key", "content": {"secretRef": {"name": "s", "dataKey": "k"}}}


@pytest.fixture(scope="module", autouse=True)
def bare():
    with running_lab(control_planes=1, workers=3):
        yield footprint("w3")


def mine(text, *more):
    return [*os_configs(file("/etc/mine.conf", text), SLEEPER, FROM_SECRET, *more), SECRET]


def drifted(folder):
    [cluster] = json.loads((folder / "configure.json").read_text())["clusters"]
    return cluster["drift"]


def test_after_bootstrap_nothing_differs():
    play("bootstrap", version=VERSION)
    assert "No drift on 4 nodes." in play("status").output
    run = play("configure")
    assert run.changed == 0, run


def test_check_mode_shows_the_disruption_and_changes_nothing():
    before = footprint("w1")
    run = play("configure", "--check", "--diff", os_configs=mine("one"), max_unavailable=2)
    assert "disruption restart: change /etc/mine.conf, /etc/mine.key, /etc/systemd/system/mine.service" in run.output, (
        run
    )
    assert re.search(r"batch 1 of 3: w\d \(canary\).*batch 2 of 3: w\d, w\d.*batch 3 of 3: cp1", run.output, re.S), run
    assert "+one" in run.output
    assert "correct-horse" not in run.output
    assert footprint("w1") == before


def test_a_change_reaches_every_node_once():
    run = play("configure", "-vvv", "--diff", os_configs=mine("one"))
    assert not re.search("correct-horse|Y29ycmVjdC1ob3JzZQ", run.output)
    assert (
        everywhere("cat /etc/mine.conf /etc/mine.key; systemctl is-active mine", HOSTS)
        == ["onecorrect-horseactive"] * 4
    )
    assert play("configure", os_configs=mine("one")).changed == 0


def test_a_bad_unit_is_rolled_back_on_the_canary_and_reaches_no_other_node(tmp_path):
    before = {host: (started(host, "mine"), footprint(host)) for host in HOSTS}
    bad = service("mine", "/bin/sh -c 'sleep 5; echo no good; exit 3'")
    drains = [{"unit": "mine.service", "action": "drain"}]
    run = attempt("configure", os_configs=mine("two", bad), disruption_rules=drains, report_dir=str(tmp_path))
    assert_refused(run, "w1: mine.service did not stay up", "no good", "rolled back")
    assert ("1 batch rolled back" in run.output, drifted(tmp_path)) == (True, HOSTS)
    assert everywhere("cat /etc/mine.conf; systemctl is-active mine", HOSTS) == ["oneactive"] * 4
    assert [host for host in HOSTS if (started(host, "mine"), footprint(host)) != before[host]] == ["w1"]
    assert leftovers() == []


def test_after_a_failure_the_report_has_only_the_drift_that_is_left(tmp_path):
    picky = service("picky", "/bin/sh -c 'test ! -e /etc/refuses && exec sleep infinity'")
    sh("w2", "touch /etc/refuses")
    run = attempt("configure", os_configs=mine("one", picky), report_dir=str(tmp_path))
    assert_refused(run, "w2: picky.service", "1 batch, and 1 rolled back")
    assert drifted(tmp_path) == ["cp1", "w2", "w3"]
    sh("w2", "rm /etc/refuses")
    play("configure", os_configs=mine("one"), report_dir=str(tmp_path))
    assert drifted(tmp_path) == []


def test_a_runtime_that_loses_its_cri_plugin_is_rolled_back():
    patch = {"path": ["io.containerd.grpc.v1.cri", "containerd"], "values": {"default_runtime_name": "absent"}}
    broken = [*mine("one"), {"spec": {"criConfig": {"containerd": {"plugins": [patch]}}}}]
    assert_refused(attempt("configure", os_configs=broken, node_timeout=15), "without its CRI plugin", "rolled back")
    assert node_states() == dict.fromkeys(HOSTS, f"Ready v{VERSION}")


def test_drift_is_found_and_repaired():
    sh("w2", "echo edited >/etc/mine.conf")
    sh("w3", "systemctl stop mine")
    output = play("status", os_configs=mine("one")).output
    assert "w2: has drifted. configure would change /etc/mine.conf; restart mine.service" in output, output
    assert "w3: has drifted. configure would restart mine.service" in output
    before = started("w1", "mine")
    play("configure", os_configs=mine("one"))
    assert everywhere("cat /etc/mine.conf; systemctl is-active mine", HOSTS) == ["oneactive"] * 4
    assert started("w1", "mine") == before


def test_a_file_comes_out_of_an_image():
    reference = {"image": "lab.test/web", "filePathInImage": "/bin/busybox"}
    tool = {"path": "/opt/bin/busybox", "permissions": 0o755, "content": {"imageRef": reference}}
    play("configure", "--limit=w1", os_configs=mine("one", tool))
    assert sh("w1", "/opt/bin/busybox echo works") == "works"
    assert play("configure", "--limit=w1", os_configs=mine("one", tool)).changed == 0


def test_a_static_pod_that_never_gets_ready_is_rolled_back():
    play("configure", "--limit=w1", os_configs=mine("one", static_pod("1")))
    crashing = static_pod("2", command=["sh", "-c", "echo cannot start; sleep 1; exit 1"])
    run = attempt("configure", os_configs=mine("one", crashing), node_timeout=30)
    assert_refused(run, "default/mine is not Ready", "cannot start", "rolled back")
    assert everywhere("grep -c cannot /etc/kubernetes/manifests/mine.yaml", HOSTS) == ["", "0", "", ""]


def test_a_reboot_that_a_killed_run_owes_is_made_once():
    wanted = {"os_configs": mine("one", file("/etc/modprobe.d/mine.conf", "")), "disruption_rules": REBOOTS}
    before = boots(HOSTS)
    kill_after("Configure w2", "configure", "--limit=w2", **wanted)
    assert (sh("w2", "ls /etc/modprobe.d"), boots(HOSTS)) == ("mine.conf", before)
    play("configure", "--limit=w2", **wanted)
    assert [host for host, boot in boots(HOSTS).items() if boot != before[host]] == ["w2"]
    assert leftovers() == []
    assert play("configure", "--limit=w2", **wanted).changed == 0
    play("configure", os_configs=mine("one"))


def kubelet_setting(node, name):
    return json.loads(kubectl("get", "--raw", f"/api/v1/nodes/{node}/proxy/configz"))["kubeletconfig"][name]


def test_kubelet_settings_are_tried_rolled_out_and_dropped():
    def configure(**kubelet):
        return attempt(
            "configure", os_configs=mine("one"), kubeadm_config=kubeadm_config(kubelet=kubelet), max_unavailable=2
        )

    assert_refused(configure(maxPod=5), "has no field maxPod")
    assert_refused(configure(maxPods=-1), "w1", "The kubelet keeps crashing", "was rolled back")
    assert "maxPods" not in kubectl("get", "-n", "kube-system", "configmap/kubelet-config", "-o", "yaml")
    for wanted, value in (({"maxPods": 77}, 77), ({}, 110)):
        run = configure(**wanted)
        assert run.status == 0, run
        assert [kubelet_setting(host, "maxPods") for host in HOSTS] == [value] * 4
        assert ("maxPods: 77" in kubectl("get", "-n", "kube-system", "configmap/kubelet-config", "-o", "yaml")) == bool(
            wanted
        )
        assert configure(**wanted).changed == 0


def test_the_only_api_server_is_rolled_back():
    cluster = {"apiServer": {"extraArgs": [{"name": "no-such-flag", "value": "1"}]}}
    run = attempt("configure", os_configs=mine("one"), kubeadm_config=kubeadm_config(cluster))
    assert_refused(run, "unknown flag: --no-such-flag", "was rolled back")
    assert leftovers() == []
    assert play("configure", os_configs=mine("one")).changed == 0


def report(node):
    return json.loads(objects("nodes")[node]["metadata"]["annotations"].get("slipway.kube/agent", "{}"))


@pytest.fixture
def no_ssh(edited_inventory):
    def close(groups):
        for variables in groups["kube_node"].values():
            variables.update(ansible_port=23, ansible_control_path="none")

    return edited_inventory(close)


def test_the_agent_reports_and_its_node_may_read_one_secret():
    play("configure", os_configs=mine("one"), agent=True, max_unavailable=2)
    eventually(lambda: all(map(report, HOSTS[1:])))
    assert report("cp1") == {}
    assert play("configure", os_configs=mine("one"), agent=True).changed == 0
    account = "system:node:w1"

    def rights(user):
        return set(
            kubectl("auth", "can-i", "--list", "--no-headers", "-n", "slipway-system", f"--as={user}").splitlines()
        )

    added = {tuple(line.split()) for line in rights(account)} - {tuple(line.split()) for line in rights(f"{account}-x")}
    assert added == {("secrets", "[]", "[node.w1]", "[get]")}


def test_the_agent_repairs_drift():
    sh("w1", "echo edited >/etc/mine.conf; systemctl stop mine")
    eventually(lambda: sh("w1", "cat /etc/mine.conf; systemctl is-active mine", check=False) == "oneactive", timeout=60)


def test_without_ssh_a_bad_unit_stops_at_the_canary(no_ssh):
    run = attempt("configure", *no_ssh, os_configs=mine("two", service("mine", "/bin/false")), agent=True)
    assert_refused(run, "w1: mine.service did not", "rolled back")
    assert everywhere("cat /etc/mine.conf", HOSTS) == ["one"] * 4


def test_a_reboot_waits_for_its_release(no_ssh):
    wanted = {
        "os_configs": mine("one", file("/etc/modprobe.d/two.conf", "")),
        "disruption_rules": REBOOTS,
        "agent": True,
    }
    before = boots(HOSTS)
    lab("partition", "w3")
    eventually(lambda: node_states()["w3"].startswith("NotReady"))
    assert_refused(attempt("configure", *no_ssh, **wanted), "w3 is not Ready, so it is skipped")
    lab("heal", "w3")
    eventually(lambda: report("w3")["needs"] == "reboot" and node_states()["w3"].startswith("Ready"))
    assert sh("w3", "ls /etc/modprobe.d/two.conf", check=False) == ""
    assert [host for host, boot in boots(HOSTS).items() if boot == before[host]] == ["w3"]
    assert "w3: has drifted" in play("status", *no_ssh, **wanted).output
    play("configure", *no_ssh, **wanted)
    assert boots(HOSTS)["w3"] != before["w3"]
    hashes = {objects("nodes")[host]["metadata"]["annotations"]["slipway.kube/osc-hash"] for host in HOSTS[1:]}
    assert hashes == {json.loads(sh("w3", "cat /etc/slipway/agent.json"))["hash"]}
    assert play("configure", *no_ssh, **wanted).changed == 0


def agent_edition(prefix):
    """Python runs an archive whatever stands before it."""
    program = subprocess.run(
        [LAB, "exec", "w1", "--", "cat", "/etc/slipway/agent.pyz"], capture_output=True, check=True
    )
    data = base64.b64encode(prefix + program.stdout).decode()
    return {"path": "/etc/slipway/agent.pyz", "content": {"inline": {"encoding": "b64", "data": data}}}


def test_the_agent_survives_a_broken_update_and_takes_a_good_one(no_ssh, tmp_path):
    old, broken = report("w1")["agent"], file("/etc/slipway/agent.pyz", "raise SystemExit('broken on purpose')")
    assert_refused(
        attempt("configure", *no_ssh, os_configs=mine("one", broken), agent=True), "broken on purpose", "rolled back"
    )
    assert everywhere("systemctl is-active slipway-agent", HOSTS[1:]) == ["active"] * 3
    (tmp_path / "new.json").write_text(json.dumps(mine("one", agent_edition(b"#!/new\n"))))
    play("configure", *no_ssh, os_configs=[str(tmp_path / "new.json")], agent=True, max_unavailable=2)
    eventually(lambda: all(report(host)["agent"] != old for host in HOSTS[1:]))
    assert everywhere("head -1 /etc/slipway/agent.pyz", HOSTS[1:]) == ["#!/new"] * 3


def test_the_agent_survives_a_power_cut_in_a_broken_update(no_ssh):
    slow = file("/etc/slipway/agent.pyz", "import time; time.sleep(15); raise SystemExit(1)")
    kill_after(
        "Check the lock. Next: batch 1", "configure", *no_ssh, seconds=6, os_configs=mine("one", slow), agent=True
    )
    assert sh("w1", "head -c 11 /etc/slipway/agent.pyz") == "import time"
    lab("power", "cycle", "w1")
    kubectl("annotate", "node", "w1", "slipway.kube/release-")
    eventually(lambda: sh("w1", "systemctl is-active slipway-agent", check=False) == "active")
    assert sh("w1", "head -1 /etc/slipway/agent.pyz") == "#!/new"
    eventually(lambda: set(node_states().values()) == {f"Ready v{VERSION}"})


def test_the_agent_leaves_an_upgrade_alone_and_goes_without_a_trace(bare):
    wanted = {"os_configs": mine("one"), "agent": True, "max_unavailable": 2}
    play("upgrade", version="1.34.3", **wanted)
    sh("w1", "echo edited >/etc/mine.conf")
    eventually(lambda: sh("w1", "cat /etc/mine.conf") == "one", timeout=60)
    assert everywhere("kubelet --version", HOSTS) == ["Kubernetes v1.34.3"] * 4
    assert "No drift on 4 nodes." in play("status", **wanted).output
    play("reset", "--limit=w3", confirm="kubernetes")
    assert set(footprint("w3")) ^ set(bare) == set()
    play("configure", "--limit=!w3", os_configs=mine("one"))
    assert everywhere("ls /etc/slipway /var/lib/slipway/osc | grep agent", HOSTS[:3]) == [""] * 3
    assert objects("secrets", "-n", "slipway-system") == {}
