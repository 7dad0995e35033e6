"""firewalld and ufw, with 3+2 hosts and a spare that stays a stranger. Run by `make lab-test-long`."""

import json

import pytest
from lab_checks import check_network, everywhere
from lab_client import (
    INSTALL,
    assert_refused,
    attempt,
    deploy_web,
    eventually,
    inventory,
    kubectl,
    lab,
    play,
    running_lab,
    sh,
)

pytestmark = pytest.mark.long
VERSION = "1.34.3"
FIREWALLD, UFW = ["cp1", "w1"], ["cp2", "cp3", "w2"]
STRANGER, NODE_PORT = "spare1", 30080
FIRST, NEW_PODS = "--limit=cp1,w1", "10.244.200.0/24"
# ufw's defaults log and set sysctls, which a container may not.
UFW_ON = "sed -i 's/^IPT_SYSCTL=.*//' /etc/default/ufw; ufw logging off; ufw allow 22/tcp; ufw --force enable"


@pytest.fixture(scope="module", autouse=True)
def hosts():
    with running_lab(control_planes=3, workers=2, spares=1):
        yield


def address(host):
    groups = inventory()["all"]["children"].values()
    return next(group["hosts"][host]["ansible_host"] for group in groups if host in group["hosts"])


def reaches(source, target, port):
    target = target if "." in target else address(target)
    connect = f"import socket; socket.create_connection(('{target}', {port}), 1.5); print('open')"
    return lab("exec", source, "--", "python3", "-c", connect, check=False) == "open"


def open_ports(source, target):
    return [port for port in (2379, 2380, 6443, 10250, 10256, NODE_PORT) if reaches(source, target, port)]


def test_an_opening_that_a_reload_would_lose_is_refused():
    for host in FIREWALLD:
        sh(host, f"{INSTALL} firewalld; systemctl start firewalld")
    for host in UFW:
        sh(host, f"{INSTALL} ufw; {UFW_ON}")
    sh("w1", "firewall-cmd --add-port=2222/tcp")
    assert_refused(attempt("bootstrap", version=VERSION), "w1: firewalld allows 2222/tcp in zone public only until")
    sh("w1", "firewall-cmd --runtime-to-permanent")
    output = play("bootstrap", "--check", "--diff", version=VERSION).output
    assert all(words in output for words in ("firewalld is opened", "ufw is opened", "/etc/slipway/firewall.json"))


def test_a_cluster_is_built_and_grows_behind_them():
    play("bootstrap", FIRST, version=VERSION)
    assert open_ports("cp2", "cp1") == [6443]
    play("bootstrap")
    check_network()
    assert play("bootstrap").changed == 0


def assert_each_has_what_it_needs():
    for server in ("cp1", "cp2"):
        assert open_ports("cp3", server) == [2379, 2380, 6443, 10250, NODE_PORT]
        assert open_ports("w2", server) == [6443, 10250, NODE_PORT]
        assert open_ports(STRANGER, server) == [6443]
    assert open_ports(STRANGER, "w1") == open_ports(STRANGER, "w2") == []


def test_each_port_is_open_only_to_those_who_need_it():
    deploy_web()
    ports = [{"port": 80, "nodePort": NODE_PORT}]
    kubectl("patch", "service/web", "-p", json.dumps({"spec": {"type": "NodePort", "ports": ports}}))
    eventually(lambda: reaches("w2", "cp1", NODE_PORT) and reaches("w2", "cp2", NODE_PORT), 30)
    assert_each_has_what_it_needs()
    for pod in json.loads(kubectl("get", "pods", "-o", "json"))["items"]:
        sh(STRANGER, f"ip route replace {pod['status']['podIP']} via {pod['status']['hostIP']}")
        assert (reaches("cp3", pod["status"]["podIP"], 8080), reaches(STRANGER, pod["status"]["podIP"], 8080)) == (
            True,
            False,
        )
    for target in ("cp1", "w2"):
        answer = kubectl("exec", "deployment/web", "--", "sh", "-c", f"wget -T3 -O- {address(target)}:10250 2>&1; true")
        assert "400" in answer


def test_the_rules_outlast_a_reload_and_a_power_cut():
    everywhere("firewall-cmd --reload", FIREWALLD)
    everywhere("ufw reload", UFW)
    assert_each_has_what_it_needs()
    lab("power", "cycle", "cp1")
    eventually(lambda: open_ports("cp3", "cp1") == [2379, 2380, 6443, 10250, NODE_PORT])
    assert open_ports(STRANGER, "cp1") == [6443]
    eventually(lambda: attempt("status").status == 0)


def test_rules_that_are_deleted_by_hand_come_back():
    sh(
        "cp2",
        f"ufw delete allow from {address('w2')} to any port 10250 proto tcp; iptables -t mangle -F SLIPWAY-STRANGERS",
    )
    rule = f"rule family=ipv4 source address={address('w2')} port port=10250 protocol=tcp accept"
    sh("cp1", f"firewall-cmd --policy=slipway-input --remove-rich-rule='{rule}'")
    eventually(lambda: reaches("w2", "cp1", 10250) and reaches("w2", "cp2", 10250), 30)
    eventually(lambda: not reaches(STRANGER, "cp2", NODE_PORT), 30)


def test_a_new_node_is_let_in_and_routed_to_after_the_watches_have_gone_silent():
    """As they do when an API server's host dies behind a balancer that closes no connection."""
    ports = sh("w2", "ss -Htnp state established dport = :6444 | grep python | awk '{print $3}' | cut -d: -f2").split()
    assert len(ports) == 2
    rules = [f"PREROUTING -t mangle -p tcp --dport {port} -j DROP" for port in ports]
    sh("w2", "; ".join(f"iptables -I {rule}" for rule in rules))
    status = {"addresses": [{"type": "InternalIP", "address": address(STRANGER)}]}
    node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "new"}, "spec": {"podCIDRs": [NEW_PODS]}}
    kubectl("create", "-f", "-", stdin=json.dumps({**node, "status": status}))
    eventually(lambda: NEW_PODS in sh("w2", "ip route") and reaches(STRANGER, "w2", 10250), 30)
    sh("w2", "; ".join(f"iptables -D {rule}" for rule in rules))
    kubectl("delete", "node/new")
    eventually(lambda: not any(reaches(STRANGER, host, 10250) for host in (*FIREWALLD, *UFW)), 60)


def test_the_api_is_narrowed_and_node_ports_open_on_request():
    clients = {"firewall_api_clients": ["192.0.2.0/24"], "firewall_node_port_clients": [address(STRANGER)]}
    play("configure", **clients, max_unavailable="100%")
    assert [open_ports(STRANGER, host) for host in ("cp1", "cp2", "w1")] == [[10256, NODE_PORT]] * 3


def test_a_node_that_leaves_is_shut_out_and_can_come_back():
    clients = {"firewall_api_clients": ["192.0.2.0/24"], "firewall_node_port_clients": [address(STRANGER)]}
    play("remove_node", nodes="cp3", **clients)
    eventually(lambda: open_ports("cp3", "cp1") == open_ports("cp3", "cp2") == [], 60)
    assert sh("cp3", "ufw show added").splitlines()[1:] == ["ufw allow 22/tcp"]
    sh("cp1", "kubectl --kubeconfig=/etc/kubernetes/admin.conf delete node w2")
    eventually(lambda: not reaches("w2", "cp1", 6443), 60)
    play("bootstrap", **clients)
    assert open_ports("cp3", "cp2") == [2379, 2380, 6443, 10250, NODE_PORT]


def test_no_reboot_that_would_close_a_port():
    sh("w1", "firewall-cmd --add-port=8443/tcp; touch /run/reboot-required")
    assert_refused(attempt("patch", "--limit=w1"), "would lose rules", "8443/tcp")


def test_reset_leaves_the_firewalls_on_and_as_they_were():
    play("reset", confirm="kubernetes")
    assert (
        everywhere("ufw show added | tail -n +2; ufw status | head -1", UFW) == ["ufw allow 22/tcp\nStatus: active"] * 3
    )
    lists = "cd /etc/firewalld; ls *; cat */*.xml; firewall-cmd --list-all-policies; firewall-cmd --list-all"
    left = f"firewall-cmd --state; {{ {lists}; }} | grep -E 'slipway.*xml|10[.](77|244)[.]' || true"
    assert everywhere(left, FIREWALLD) == ["running"] * 2
