"""Kubelet settings by group, kube-proxy's and CoreDNS's, the tools on nodes, hardening, and Helm, on 1+2 hosts."""

import base64
import json
import re
import subprocess
import sys
import time
import zipfile
from ipaddress import ip_address

import pytest
import yaml
from cis_controls import MET, unmet
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from lab_checks import check_network, leftovers
from lab_client import (
    ROOT,
    assert_refused,
    attempt,
    beside_the_inventory,
    eventually,
    inventory,
    kill_after,
    kubectl,
    lab,
    objects,
    play,
    running_lab,
    sh,
)
from slipway_lab.machine import conda

pytestmark = pytest.mark.long
HARDENED = {"hardening": True}


@pytest.fixture(scope="module", autouse=True)
def hosts():
    with running_lab(control_planes=1, workers=2):
        yield


def for_w1(max_pods=None, **flags):
    """As a group's variables would say it."""
    arguments = [{"name": name.replace("_", "-"), "value": value} for name, value in flags.items()]
    documents = [
        {"kind": "KubeletConfiguration", "maxPods": max_pods},
        {"kind": "JoinConfiguration", "nodeRegistration": {"kubeletExtraArgs": arguments}},
    ]
    (folder := beside_the_inventory("host_vars")).mkdir(exist_ok=True)
    (folder / "w1.json").write_text(json.dumps({"slipway_kubeadm_config__gpu": documents}))


def max_pods():
    return [node["status"]["capacity"]["pods"] for node in objects("nodes").values()]


def flags_of(host):
    return sh(host, "tr '\\0' ' ' </proc/$(pgrep -x kubelet)/cmdline")


def with_config(*documents):
    return {"kubeadm_config": [*inventory()["all"]["vars"]["slipway_kubeadm_config"], *documents]}


def example(page, heading):
    return re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text().partition(heading)[2], re.S)[0]


def stored(name, key):
    return objects("configmaps", "-n", "kube-system")[name]["data"][key]


def test_a_node_joins_with_its_own_kubelet_settings_which_follow_edits():
    for_w1(50, v="1")
    play("bootstrap", version="1.34.0")
    assert (max_pods(), "--v=1" in flags_of("w1"), play("configure").changed) == (["110", "50", "110"], True, 0)
    for_w1(60, event_qps="7")
    shown = play("configure", "--diff").output
    assert all(words in shown for words in ("-kubelet maxPods: 50", "+kubelet maxPods: 60", "--v from 1 to unset"))
    eventually(lambda: max_pods() == ["110", "60", "110"])
    assert ("--v=1" in flags_of("w1"), "--event-qps=7" in flags_of("w1")) == (False, True)


def test_they_outlast_an_upgrade_and_go_when_dropped():
    assert "keeps its own" not in play("upgrade", version="1.34.3").output
    assert (max_pods(), "--event-qps=7" in flags_of("w1")) == (["110", "60", "110"], True)
    for_w1(root_dir="/srv")
    assert_refused(attempt("configure"), "--root-dir cannot change")
    for_w1(no_such_flag="1")
    assert_refused(attempt("configure"), "unknown flag", "rolled back")
    for_w1()
    play("configure")
    eventually(lambda: max_pods() == ["110"] * 3)
    assert ("--event-qps" in flags_of("w1"), leftovers()) == (False, [])


def test_kube_proxys_settings_are_rolled_out_or_taken_back():
    def proxy(**fields):
        return with_config({"kind": "KubeProxyConfiguration", **fields})

    before, wanted = stored("kube-proxy", "config.conf"), proxy(metricsBindAddress="127.0.0.1:10349")
    assert_refused(attempt("configure", **proxy(metricsAddress="a")), "has no field metricsAddress")
    assert_refused(attempt("configure", **proxy(mode="nosuch")), "nosuch", "kube-proxy was rolled back")
    assert stored("kube-proxy", "config.conf") == before
    assert "metricsBindAddress from unset to 127.0.0.1:10349" in play("status", **wanted).output
    kill_after("Begin kube-proxy", "configure", seconds=4, **wanted)
    play("configure", **wanted)
    assert [":10349" in sh(host, "ss -ltn") for host in ("cp1", "w1", "w2")] == [True] * 3
    assert play("configure", **wanted).changed == 0


def test_a_corefile_is_rolled_out_or_taken_back():
    before = stored("coredns", "Corefile")
    own = before.replace("    ready\n", "    ready\n    hosts {\n 192.0.2.7 own.test\n fallthrough\n }\n")
    assert_refused(attempt("configure", corefile=own.replace("hosts", "nosuch")), "nosuch", "coredns was rolled back")
    assert stored("coredns", "Corefile") == before
    play("configure", corefile=own)
    kubectl("run", "ask", "--image=lab.test/web")
    eventually(lambda: "192.0.2.7" in kubectl("exec", "ask", "--", "nslookup", "own.test.", check=False), 40)
    kubectl("delete", "pod/ask", "--now")
    play("configure")
    assert (stored("coredns", "Corefile"), ":10349" in sh("w1", "ss -ltn")) == (before, False)


def test_the_tools_work_without_options():
    """No build of crictl can be had here, so a script that prints its endpoint stands in."""
    root = "sudo -i "
    assert "is healthy" in sh("cp1", f"{root}etcdctl endpoint health 2>&1")
    assert "node/w1" in sh("cp1", f"{root}kubectl get nodes -o name")
    site = "/srv/crictl/v1.34.0"
    sh("cp1", "systemd-run --unit=site python3 -m http.server 8099 --directory /srv", check=False)
    mirror = {"crictl_url": "http://10.77.0.11:8099/crictl"}
    assert "goes without a new crictl" in play("configure", "--limit=w2", **mirror).output
    archive = "crictl-v1.34.0-linux-amd64.tar.gz"
    script = "printf '#!/bin/sh\\necho $CONTAINER_RUNTIME_ENDPOINT' >crictl; chmod +x crictl"
    sh("cp1", f"mkdir -p {site}; cd {site}; {script}; tar -czf {archive} crictl; sha256sum {archive} >{archive}.sha256")
    play("configure", "--limit=w1", **mirror)
    assert sh("w1", f"{root}crictl ps") == "unix:///run/containerd/containerd.sock"


def test_a_running_cluster_is_hardened():
    kubectl("create", "secret", "generic", "mine", "--from-literal=a=in-plain")
    kill_after("Use the new keys on cp1", "configure", **HARDENED)
    play("configure", **HARDENED)
    value = sh("cp1", "sudo -i etcdctl get /registry/secrets/default/mine --print-value-only | head -c 28")
    assert (value, objects("secrets")["mine"]["data"]) == ("k8s:enc:secretbox:v1:slipway", {"a": "aW4tcGxhaW4="})
    log = sh("cp1", "cat /var/log/kubernetes/audit/audit.log")
    assert ('"name":"mine"' in log, "aW4tcGxhaW4" in log) == (True, False)
    check_network()
    assert play("configure", **HARDENED).changed == 0
    assert_refused(attempt("configure"), "lacks slipway_hardening")


def test_the_controls_that_the_manual_calls_met_are_met():
    assert unmet("cp1", "w1") == []
    manual = (ROOT / "docs/hardening.md").read_text().partition("| Met |")[2].partition("\n")[0]
    listed = [
        f"{section}.{number}"
        for section, first, last in re.findall(r"([\d.]+)\.(\d+)(?: to [\d.]+\.(\d+))?", manual)
        for number in range(int(first), int(last or first) + 1)
    ]
    assert sorted(listed) == sorted(MET)


def test_only_a_request_for_a_nodes_own_names_is_approved():
    sh("w1", "rm -f /var/lib/kubelet/pki/kubelet-server-current.pem; systemctl restart kubelet")
    subject = x509.Name.from_rfc4514_string("CN=system:node:w2,O=system:nodes")
    names = x509.SubjectAlternativeName([x509.DNSName("w2"), x509.IPAddress(ip_address("10.96.0.1"))])
    asked = x509.CertificateSigningRequestBuilder(subject).add_extension(names, critical=False)
    pem = asked.sign(rsa.generate_private_key(65537, 2048), hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    spec = {"signerName": "kubernetes.io/kubelet-serving", "usages": ["digital signature", "server auth"]}
    spec["request"] = base64.b64encode(pem).decode()
    request = {
        "apiVersion": "certificates.k8s.io/v1",
        "kind": "CertificateSigningRequest",
        "metadata": {"name": "greedy"},
    }
    kubectl(
        "create",
        "--as=system:node:w2",
        "--as-group=system:nodes",
        "--validate=false",
        "-f",
        "-",
        stdin=json.dumps({**request, "spec": spec}),
    )
    eventually(lambda: kubectl("get", "csr").count("Pending") == 2)
    shown = play("status", **HARDENED).output
    assert ("The kubelet of w1 waits" in shown, "'10.96.0.1' is not that node's alone" in shown) == (True, True)
    play("remediate", **HARDENED)
    assert [name for name, each in objects("csr").items() if not each["status"]] == ["greedy"]


def test_the_manuals_oidc_example_lets_a_user_in():
    def encoded(data):
        return (
            base64.urlsafe_b64encode(data if isinstance(data, bytes) else json.dumps(data).encode())
            .decode()
            .rstrip("=")
        )

    issuer, key = "https://10.77.0.11:9443", rsa.generate_private_key(65537, 2048)
    public = {
        "kty": "RSA",
        "alg": "RS256",
        "e": "AQAB",
        "n": encoded(key.public_key().public_numbers().n.to_bytes(256)),
    }
    pages = {
        ".well-known/openid-configuration": {"issuer": issuer, "jwks_uri": f"{issuer}/keys"},
        "keys": {"keys": [public]},
    }
    sh(
        "cp1",
        "mkdir -p /srv/.well-known; "
        + "; ".join(f"echo '{json.dumps(page)}' >/srv/{name}" for name, page in pages.items()),
    )
    serve = (
        "import http.server as h, ssl; s = h.ThreadingHTTPServer(('', 9443), h.SimpleHTTPRequestHandler); "
        "t = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER); p = '/etc/kubernetes/pki/apiserver'; "
        "t.load_cert_chain(p + '.crt', p + '.key'); s.socket = t.wrap_socket(s.socket, True); s.serve_forever()"
    )
    sh("cp1", f'systemd-run --working-directory=/srv python3 -c "{serve}"')
    variables = yaml.safe_load(example("hardening.md", "## OIDC").replace("https://login.example.com", issuer))
    variables["slipway_kubeadm_config__oidc"][0]["apiServer"]["extraArgs"].append(
        {"name": "oidc-ca-file", "value": "/etc/kubernetes/pki/ca.crt"}
    )
    play("configure", "-e", json.dumps(variables), **HARDENED)
    claims = {
        "iss": issuer,
        "aud": "kubernetes",
        "exp": int(time.time()) + 600,
        "email": "a@example.com",
        "groups": ["platform"],
    }
    body = f"{encoded({'alg': 'RS256'})}.{encoded(claims)}"
    token = f"{body}.{encoded(key.sign(body.encode(), padding.PKCS1v15(), hashes.SHA256()))}"
    as_user = f"kubectl --kubeconfig=/dev/null -s https://127.0.0.1:6443 --insecure-skip-tls-verify --token={token}"
    eventually(lambda: "namespace/default" in sh("cp1", f"{as_user} get namespaces -o name", check=False), 60)
    assert "Forbidden" in sh("cp1", f"{as_user} get secrets 2>&1 || true")


def test_the_manuals_helm_example_installs_a_chart():
    (work := beside_the_inventory("helm")).mkdir()
    subprocess.run(
        [
            conda(),
            "create",
            "-qy",
            "-p",
            work / "helm",
            "--override-channels",
            "-c",
            "conda-forge",
            "kubernetes-helm=3",
        ],
        check=True,
    )
    # Ansible's own package has the collection.
    subprocess.run(
        [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", work, "ansible==12.*"], check=True
    )
    with zipfile.ZipFile(next(work.glob("ansible-*.whl"))) as wheel:
        wheel.extractall(work / "collections", [each for each in wheel.namelist() if "/kubernetes/core/" in each[:40]])
    (templates := work / "charts/shop/templates").mkdir(parents=True)
    (templates.parent / "Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}")
    (templates / "web.yml").write_text((ROOT / "tests/demo/web.yml").read_text())
    (work / "site.yml").write_text(example("addons.md", "## Helm"))
    variables = json.dumps({"slipway_hardening": True, "slipway_kubeconfig": str(work / "kubeconfig")})
    lab(
        "run",
        "--",
        "sh",
        "-c",
        'PATH=$PATH:$0/helm/bin HELM_CACHE_HOME=$0 ansible-playbook $0/site.yml -e "$1"',
        str(work),
        variables,
    )
    assert objects("deployments", "-n", "shop")["web"]["status"]["readyReplicas"] == 3
