"""Hosts that reach nothing but a bastion, which is also their proxy and their mirror. Run by `make lab-test-long`."""

import json
import re

import pytest
from lab_certificates import private_authority
from lab_client import assert_refused, attempt, beside_the_inventory, inventory, lab, play, running_lab, sh

pytestmark = pytest.mark.long
OLD, NEW, BASTION = "1.33.4", "1.34.3", "10.77.0.14"
NODES = ["cp1", "w1", "w2"]
# Only the proxy can resolve this name.
MIRROR = "mirror.internal"
HAPROXY = """
userlist users
  user reader insecure-password hunter2
listen mirror
  mode http
  bind 127.0.0.1:443 ssl crt /etc/haproxy/server.pem
  http-request auth unless { http_auth(users) }
  use-server registry if { path_beg /v2 }
  server files 10.77.0.1:80
  server registry 10.77.0.1:5000 weight 0
"""


@pytest.fixture(scope="module", autouse=True)
def hosts():
    with running_lab(control_planes=1, workers=2, spares=1):
        yield


@pytest.fixture
def closed():
    """w2 has no way even to the proxy."""
    content = inventory()
    own = content["all"]["vars"]
    own.update(
        {
            key: value.replace("http://10.77.0.1", f"https://{MIRROR}")
            for key, value in own.items()
            if key.endswith("_url")
        }
    )
    own.update(
        ansible_ssh_common_args=f"{own['ansible_ssh_common_args']} -o ProxyJump=spare1",
        slipway_registry_mirrors={"registry.k8s.io": [f"https://{MIRROR}"]},
        slipway_proxy=f"http://someone:hunter3@{BASTION}:3128",
        slipway_ca_certificates=["authority.crt"],
        slipway_registry_credentials={MIRROR: {"username": "reader", "password": "hunter2"}},
        slipway_mirror_dir=str(beside_the_inventory("folder")),
    )
    content["all"]["children"]["kube_node"]["hosts"]["w2"].update(slipway_push=True, slipway_proxy="")
    beside_the_inventory("closed.json").write_text(json.dumps(content))
    return "-i", str(beside_the_inventory("closed.json"))


def states():
    rows = sh("cp1", "kubectl --kubeconfig=/etc/kubernetes/admin.conf get nodes --no-headers").splitlines()
    return [f"{row[1]} {row[4]}" for row in map(str.split, rows)]


def test_the_network_is_closed():
    authority, server = private_authority(MIRROR)
    beside_the_inventory("authority.crt").write_text(authority)
    sh("spare1", f"apt-get update; apt-get install -y haproxy tinyproxy-bin; echo 127.0.0.1 {MIRROR} >>/etc/hosts")
    files = {
        "haproxy/server.pem": server,
        "haproxy/haproxy.cfg": HAPROXY,
        "proxy.conf": "Port 3128\nBasicAuth someone hunter3\n",
    }
    for name, text in files.items():
        lab("exec", "spare1", "--", "sh", "-c", f"cat >/etc/{name}", stdin=text)
    sh("spare1", "systemctl restart haproxy; systemd-run tinyproxy -d -c /etc/proxy.conf")
    sh("w2", f"apt-get update; apt-get install -y haproxy iptables; ip rule add to {BASTION} dport 3128 prohibit")
    for host in NODES:
        sh(host, "ip rule add to 10.77.0.1 blackhole")
    assert "cp1: unreachable" in attempt("status", "--limit=cp1", "--timeout=2").output


def test_mirror_lists_and_fetches_all_that_is_needed(closed):
    assert_refused(attempt("bootstrap", *closed, version=OLD), "w2: ", "Run slipway.kube.mirror")
    listed = play("mirror", "--check", *closed, mirror_from="1.32", version="1.34").output
    for name in ("v1.32.3/bin/linux/amd64/kubelet", f"kube-apiserver:v{OLD}", f"kube-proxy:v{NEW}", "runc.amd64"):
        assert re.search(f"Would fetch \\S+{name}", listed), listed
    assert not beside_the_inventory("folder").exists()
    play("mirror", *closed, mirror_from=OLD, version="1.34")
    assert beside_the_inventory("folder").joinpath("kubernetes/stable-1.34.txt").read_text() == f"v{NEW}"
    assert play("mirror", *closed, mirror_from=OLD, version="1.34").changed == 0


def test_a_cluster_is_built_and_no_password_is_shown(closed):
    run = play("bootstrap", "-vvv", "--diff", *closed, version=OLD)
    assert states() == [f"Ready v{OLD}"] * 3
    assert not re.findall(".{,80}hunter.{,80}", run.output)
    assert sh("cp1", "grep -rli proxy= /etc/kubernetes/manifests", check=False) == ""
    assert "No drift on 3 nodes" in play("status", *closed).output


def test_it_is_upgraded(closed):
    play("upgrade", *closed, version="1.34", max_unavailable=2)
    assert states() == [f"Ready v{NEW}"] * 3
