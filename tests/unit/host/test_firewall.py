import pytest
from ansible_collections.slipway.kube.plugins.module_utils._node.firewall import (
    firewalld,
    keeper,
    node_ports,
    peers,
    rules,
    ufw,
)
from ansible_collections.slipway.kube.plugins.module_utils._node.firewall.rules import Options, Peers, Rule

PODS = "10.244.0.0/16"


def options(**given):
    usual = {"control_plane": True, "builtin_network": True, "api_clients": [], "node_port_clients": []}
    usual.update(api_port="6443", kubelet_port="10250")
    return Options(**{**usual, **given}, pod_subnets=[PODS], service_subnets=["10.96.0.0/12"], node_ports="30000-32767")


def ports_for(source, wanted):
    return sorted(rule.ports for rule in wanted if rule.source == source and not (rule.destination or rule.forwarded))


def test_each_gets_what_it_needs_and_no_more():
    known = Peers(nodes=["10.0.0.1", "10.0.0.2"], members=["10.0.0.1"])
    wanted = rules.wanted(options(api_clients=["192.0.2.7/32"]), known)
    assert ports_for("10.0.0.1", wanted) == ["10250", "2379-2380", "6443"]
    assert ports_for("10.0.0.2", wanted) == ports_for(PODS, wanted) == ["10250", "6443"]
    assert (ports_for("192.0.2.7", wanted), ports_for(rules.ANYONE, wanted)) == (["6443"], [])
    assert ports_for("10.0.0.1", rules.wanted(options(control_plane=False), known)) == ["10250"]
    assert ports_for("10.0.0.2", rules.wanted(options(builtin_network=False), known)) == [""]


def test_a_member_whose_node_is_deleted_keeps_etcd_and_the_api():
    assert {"2379-2380", "6443"} < set(ports_for("10.0.0.1", rules.wanted(options(), Peers(members=["10.0.0.1"]))))


def test_a_host_that_joins_is_let_in_until_it_has_arrived_or_its_time_is_up():
    known = Peers(joining_nodes={"10.0.0.3": 100, "10.0.0.4": 100}, joining_members={"10.0.0.3": 100})
    known.nodes = ["10.0.0.3"]
    known.settle(now=50)
    assert (known.joining_nodes, known.every_member) == ({"10.0.0.4": 100}, {"10.0.0.3"})
    known.nodes = []
    known.settle(now=101)
    assert known.every_node == set()


def test_what_was_known_of_a_reinstalled_host_does_not_end_its_admission():
    known = Peers(nodes=["10.0.0.1", "10.0.0.2"], members=["10.0.0.1", "10.0.0.2"])
    known.admit(["10.0.0.2"], ["10.0.0.1", "10.0.0.2"], until=100)
    known.settle(now=1)
    assert (known.joining_members, known.members) == ({"10.0.0.2": 100}, ["10.0.0.1"])


def test_a_node_cannot_name_more_than_an_address():
    said = ["10.0.0.1", "0.0.0.0", "10.0.0.0/8", "fe80::1%x -j ACCEPT", 'a" accept', None, "FD00:0::1"]
    assert peers.addresses(said) == ["10.0.0.1", "fd00::1"]


def test_ufw_keeps_the_hosts_own_rules_and_drops_only_ours():
    added = """Added user rules (see 'ufw status' for running firewall):
ufw deny 6443/tcp
ufw allow from 10.0.0.1 to any port 10250 proto tcp comment 'mine'
ufw allow from 10.0.0.8 to any port 10250 proto tcp
ufw allow from 10.0.0.9 to any port 2379:2380 proto tcp comment 'slipway.kube'
ufw route allow to 10.244.0.0/16 comment 'slipway.kube'
"""
    wanted = [Rule(ports="6443"), Rule("10.0.0.1", "10250"), Rule("10.0.0.2"), Rule(destination=PODS, forwarded=True)]
    assert ufw.changes(added, wanted) == (
        ["allow from 10.0.0.2"],
        ["allow from 10.0.0.9 to any port 2379:2380 proto tcp"],
    )


@pytest.mark.parametrize(
    ("line", "counts"),
    [
        ("  ports: 2222/tcp", True),
        ('\trule family="ipv4" source address="192.0.2.1" accept', True),
        ('\trule family="ipv4" source address="192.0.2.1" reject', False),
        ("  interfaces: eth0", False),
    ],
)
def test_only_an_opening_can_be_lost_by_a_reload(line, counts):
    kept = "public\n  services: ssh\n  rich rules:\n"
    now = f"public (default, active)\n  services: ssh\n{line}\n"
    assert bool(firewalld.openings(now) - firewalld.openings(kept)) == counts


def test_node_ports_are_closed_for_each_family_by_itself():
    chain = node_ports.chain(
        options(node_port_clients=["fd00::/8", "192.0.2.0/24"]), Peers(["10.0.0.1", "fd77::1"]), PODS
    )
    assert [rule.split()[1] for rule in chain if rule.endswith("RETURN")] == ["10.0.0.1", PODS, "192.0.2.0/24"]
    assert "--ctorigdstport 30000:32767 -j DROP" in chain[3]


def test_the_keeper_mends_an_edit_and_takes_a_reload_for_no_end_of_the_firewall(host, monkeypatch):
    synced = []
    monkeypatch.setattr(keeper, "sync", lambda _options, _known, names: synced.append(names))
    host.write({"/usr/sbin/ufw": "", "/etc/ufw/ufw.conf": "ENABLED=yes", "/etc/ufw/user.rules": "ours"})
    running = keeper.Keeper(options(control_plane=False))

    def after(ticks, files):
        host.write(files)
        synced.clear()
        for tick in range(1, ticks + 1):
            running._keep(tick)
        return list(synced)

    assert after(10, {}) == []
    assert after(10, {"/etc/ufw/user.rules": ""}) == [["ufw"]]
    assert after(2, {"/etc/ufw/ufw.conf": "ENABLED=no"}) == after(2, {"/etc/ufw/ufw.conf": "ENABLED=yes"}) == []
    assert after(10, {"/etc/ufw/ufw.conf": "ENABLED=no"}) == [[]]


def test_the_ports_are_the_clusters_own():
    wanted = rules.wanted(options(api_port="8443", kubelet_port="11250", api_clients=[""]), Peers(nodes=["10.0.0.2"]))
    assert (ports_for("10.0.0.2", wanted), ports_for(rules.ANYONE, wanted)) == (["11250", "8443"], ["8443"])
