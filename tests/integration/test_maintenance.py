"""Maintenance by hand, and settings that several groups add to, on 1+2 hosts."""

import pytest
from lab_checks import boots, leftovers
from lab_client import (
    assert_refused,
    attempt,
    beside_the_inventory,
    deploy_web,
    eventually,
    kill_after,
    kubectl,
    lab,
    objects,
    play,
    running_lab,
    sh,
)

pytestmark = pytest.mark.long
HOSTS = ["cp1", "w1", "w2"]


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with running_lab(control_planes=1, workers=2):
        play("bootstrap", version="1.34.3")
        deploy_web()
        yield


def web_nodes():
    return {pod["spec"].get("nodeName") for pod in objects("pods", "--selector=app=web").values()}


def cordoned():
    return [name for name, node in objects("nodes").items() if node["spec"].get("unschedulable")]


def test_a_drained_node_stays_out_until_uncordon():
    assert_refused(attempt("drain"), "slipway_nodes is not set")
    play("drain", nodes="w1", reason="{a} new disk")
    assert (web_nodes(), cordoned(), play("drain", nodes="w1").changed) == ({"w2"}, ["w1"], 0)
    assert "{a} new disk" in play("status").output
    play("reboot", nodes="w1")
    sh("w1", "systemctl stop kubelet")
    eventually(lambda: "NotReady" in kubectl("get", "node/w1"))
    assert "it is in maintenance since" in attempt("remediate", unhealthy_after=0).output
    assert (sh("w1", "pgrep -x kubelet", check=False), cordoned()) == ("", ["w1"])
    sh("w1", "systemctl start kubelet")
    kubectl("wait", "--for=condition=Ready", "node/w1")
    play("uncordon", nodes="w1")
    assert (leftovers(), play("uncordon", nodes="w1").changed) == ([], 0)


def test_a_killed_reboot_takes_no_node_twice():
    before = boots(HOSTS)
    kill_after("Wait until w1 is Ready on its new boot", "reboot", "--limit=w1,w2")
    between = boots(HOSTS)
    play("reboot", "--limit=w1,w2")
    after = boots(HOSTS)
    assert [(before[name] != between[name], between[name] != after[name]) for name in HOSTS] == [
        (False, False),
        (True, False),
        (False, True),
    ]
    assert leftovers() == []


def test_the_module_does_the_same():
    (kubeconfig := beside_the_inventory("admin.conf")).unlink(missing_ok=True)
    kubeconfig.write_text(sh("cp1", "sed 's,server: .*,server: https://10.77.0.11:6443,' /etc/kubernetes/admin.conf"))

    def node_drain(words, *options):
        command = (
            "ansible",
            "localhost",
            "-m",
            "slipway.kube.node_drain",
            "-a",
            f"kubeconfig={kubeconfig} nodes=w2 {words}",
        )
        return lab("run", "--", *command, *options, check=False)

    kubectl("run", "bare", "--image=lab.test/web", '--overrides={"spec": {"nodeName": "w2"}}')
    assert "no controller" in node_drain("")
    assert ("CHANGED" in node_drain("evict_bare_pods=default", "--check"), cordoned()) == (True, [])
    assert ("CHANGED" in node_drain("evict_bare_pods=default"), web_nodes()) == (True, {"w1"})
    assert "SUCCESS" in node_drain("")
    assert ("CHANGED" in node_drain("state=schedulable"), leftovers()) == (True, [])


def test_sysctls_of_several_groups_add_up_and_one_that_the_kernel_lacks_is_taken_back():
    parts = {
        "sysctls": {"net.ipv4.tcp_fin_timeout": 31},
        "sysctls__web": {"net.ipv4.ip_local_port_range": "33000 60000"},
    }
    play("configure", "--limit=w1", **parts)
    assert_refused(attempt("configure", "--limit=w1", **parts, sysctls__typo={"net.ipv4.nosuch": 1}), "net/ipv4/nosuch")
    play("reboot", nodes="w1")
    assert sh("w1", "cd /proc/sys/net/ipv4; cat tcp_fin_timeout ip_local_port_range").split() == [
        "31",
        "33000",
        "60000",
    ]
    assert play("configure", "--limit=w1", **parts).changed == 0
