from ansible_collections.slipway.kube.plugins.module_utils._node import route_agent


def test_routes_follow_the_nodes_but_only_within_the_pods_range(monkeypatch):
    commands = []
    present = [{"dst": "10.244.1.0/24", "gateway": "10.0.0.1"}, {"dst": "10.244.9.0/24", "gateway": "10.0.0.9"}]
    monkeypatch.setattr(route_agent, "_ip", lambda *words: present)
    monkeypatch.setattr(route_agent, "_run", lambda *argv: commands.append(" ".join(argv[3:-2])))
    nodes = {
        "me": {"10.244.0.0/24": "10.0.0.100"},
        "known": {"10.244.1.0/24": "10.0.0.1"},
        "new": {"10.244.2.0/24": "10.0.0.2", "fd00::/64": "fd77::2"},
        "greedy": {"0.0.0.0/0": "10.0.0.3", "10.244.0.0/15": "10.0.0.3"},
    }
    route_agent.sync_routes(nodes, {"node": "me", "pod_subnets": ["10.244.0.0/16"]})
    assert commands == ["delete 10.244.9.0/24", "replace 10.244.2.0/24 via 10.0.0.2"]
