from __future__ import annotations

from pathlib import Path

import pytest
from ansible_collections.slipway.kube.tests.lab.slipway_lab import access, cli, paths, topology


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ("run -- ansible --help", "ansible --help"),
        ("run make -j2", "make -j2"),
        ("exec w1 -- rm -- -f", "rm -- -f"),
        ("kubectl -n kube-system exec etcd -- sh", "-n kube-system exec etcd -- sh"),
        ("kubectl --help", "--help"),
    ],
)
def test_another_programs_arguments_pass_untouched(line, command):
    assert cli.parse(line.split()).command == command.split()


@pytest.mark.parametrize("option", ["--cluster c2", "--cluster=c2"])
def test_kubectl_takes_a_cluster(option):
    options = cli.parse(f"kubectl {option} get nodes".split())
    assert (options.cluster, options.command) == ("c2", ["get", "nodes"])


@pytest.mark.parametrize("line", ["", "run --", "exec w1", "power sideways w1", "up --workers many"])
def test_bad_usage_is_refused(line):
    with pytest.raises(SystemExit, match="2"):
        cli.parse(line.split())


def test_run_drops_proxies_and_prefers_this_checkout():
    inherited = {"PATH": "/bin", "https_proxy": "x", "NO_PROXY": "x", "ANSIBLE_COLLECTIONS_PATH": "/own", "KEEP": "1"}
    env = access.environment(inherited, Path("/lab"))
    assert not {"https_proxy", "NO_PROXY"} & set(env)
    assert env["PATH"].split(":") == [str(paths.CHECKOUT / ".venv/bin"), str(paths.BIN), "/bin"]
    assert (env["ANSIBLE_COLLECTIONS_PATH"], env["KEEP"]) == ("/lab:/own", "1")


@pytest.mark.parametrize(
    ("statuses", "chosen"), [((None, 500, 200), "cp3"), ((None, 500, None), "cp2"), ((None, None, None), None)]
)
def test_kubectl_prefers_a_ready_server(monkeypatch, statuses, chosen):
    hosts = topology.lay_out(3, 0, 0, 1)
    monkeypatch.setattr(access, "_readiness", lambda host: statuses[hosts.index(host)])
    server = access.pick_server(hosts)
    assert (server and server.name) == chosen
