"""A new hardened cluster of 3+3, one of them a pool's machine, has all its keys replaced under load."""

import base64
import json
from datetime import datetime, timezone

import pytest
from lab_checks import check_network, leftovers, node_states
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
    requests_from,
    running_lab,
    sh,
)
from lab_pools import machines, pool

pytestmark = pytest.mark.long
SERVERS, ALL = ["cp1", "cp2", "cp3"], "encryption_key,service_account_key,ca"
PKI = "/etc/kubernetes/pki"
ASK = """python3 - <<'END'
import http.client, ssl
tls = ssl._create_unverified_context()
{certificate}
connection = http.client.HTTPSConnection("127.0.0.1", {port}, context=tls, timeout=10)
try:
    connection.request("GET", "{path}", headers={headers})
    print(connection.getresponse().status)
except OSError:
    print("refused")
END
"""


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with running_lab(control_planes=3, workers=2):
        yield


def usual(size=1):
    own = {"slipway_labels": {"gpu": "yes"}, "slipway_taints": [{"key": "gpu", "effect": "PreferNoSchedule"}]}
    own["slipway_kubeadm_config__gpu"] = [{"kind": "KubeletConfiguration", "maxPods": 32}]
    paths = {"kubeconfig": str(beside_the_inventory("own.conf")), "backup_dir": str(beside_the_inventory("backups"))}
    return {"hardening": True, "machine_pools": [pool("a", size, vars=own)], **paths}


def ask(host, port, path, pair="", token=""):
    certificate = f'tls.load_cert_chain("/root/old/{pair}.crt", "/root/old/{pair}.key")' if pair else ""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return sh(host, ASK.format(certificate=certificate, port=port, path=path, headers=headers))


def stored_with():
    listed = sh("cp1", "/usr/local/sbin/etcdctl get --prefix /registry/secrets/ -w json")
    return {base64.b64decode(each["value"]).split(b":")[4].decode() for each in json.loads(listed)["kvs"]}


def old_credentials():
    token = sh("cp1", "cat /root/old/token")
    return [
        ask("cp1", 6443, "/api", pair="apiserver-kubelet-client"),
        ask("cp1", 6443, "/api", token=token),
        ask("cp1", 2379, "/version", pair="apiserver-etcd-client"),
        *(ask(host, 10250, "/pods", pair="apiserver-kubelet-client") for host in ("w1", *machines("a"))),
    ]


def test_a_new_cluster_is_hardened_from_the_start():
    play("bootstrap", version="1.34.3", **usual())
    deploy_web(4)
    kubectl("create", "secret", "generic", "mine", "--from-literal=a=b")
    assert stored_with() == {"slipway-0"}
    assert len({sh(host, "sha256sum /etc/kubernetes/hardening/encryption.json") for host in SERVERS}) == 1
    [machine] = objects("nodes", "--selector=gpu=yes").values()
    assert ([each["key"] for each in machine["spec"]["taints"]], machine["status"]["capacity"]["pods"]) == (
        ["gpu"],
        "32",
    )
    # The API server verifies each kubelet for this.
    check_network()
    assert play("configure", **usual()).changed == 0


def test_mistakes_are_refused_before_any_change():
    assert_refused(attempt("rotate", rotate="cas", **usual()), "Did you mean ca?")
    assert_refused(attempt("rotate", "--limit=cp1", rotate="ca", **usual()), "takes the whole cluster")


def test_all_keys_are_replaced_under_load_through_kills():
    token = {"name": "ci", "annotations": {"kubernetes.io/service-account.name": "default"}}
    authority = sh("cp1", f"base64 -w0 {PKI}/ca.crt")
    client = {"url": "https://127.0.0.1:1", "caBundle": authority}
    hook = {"name": "a.lab.test", "clientConfig": client, "sideEffects": "None", "admissionReviewVersions": ["v1"]}
    items = [
        {"apiVersion": "v1", "kind": "Secret", "metadata": token, "type": "kubernetes.io/service-account-token"},
        {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": "mine"},
            "webhooks": [hook],
        },
    ]
    kubectl("apply", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    old = sh(
        "cp1",
        f"cd {PKI}; tar -c apiserver-*-client.* | base64 -w0",
    )
    for host in ("cp1", "w1", *machines("a")):
        sh(host, f"mkdir -p /root/old; echo {old} | base64 -d | tar -C /root/old -x")
    sh("cp1", f"echo {kubectl('create', 'token', 'default', '--duration=5h')} >/root/old/token")
    assert old_credentials() == ["200"] * 5
    play("backup", **usual())
    with requests_from("w1") as load:
        kill_after("Check the lock. Next: Accept the new keys on cp2", "rotate", seconds=3, rotate=ALL, **usual())
        assert_refused(attempt("configure", **usual()), "a rotation is unfinished")
        kill_after("Give w1 the new CA", "rotate", rotate=ALL, **usual())
        kill_after("Drop the old keys on cp1", "rotate", rotate=ALL, **usual())
        output = play("rotate", rotate=ALL, **usual()).output
    assert load[-1].startswith("Failed requests: 0 "), load
    assert all(words in output for words in ("default/ci", "validatingwebhookconfigurations/mine accepts the old CA"))
    assert "PRIVATE KEY" not in output


def test_the_old_credentials_are_refused():
    eventually(lambda: old_credentials() == ["401", "401", "refused", "401", "401"], 90)
    assert (len(stored_with()), stored_with() & {"slipway-0"}) == (1, set())
    assert (leftovers(), sh("cp2", f"ls /etc/kubernetes {PKI} | grep slipway || true")) == ([], "")
    bundle = objects("validatingwebhookconfigurations")["mine"]["webhooks"][0]["clientConfig"]["caBundle"]
    assert sh("cp1", f"cat {PKI}/ca.crt") in base64.b64decode(bundle).decode()
    check_network()


def test_a_backup_from_before_comes_back_under_the_new_cas():
    authority = sh("cp1", f"cat {PKI}/ca.crt")
    kubectl("delete", "secret", "mine")
    began = f"{datetime.now(timezone.utc):%FT%TZ}"
    play("restore", confirm="kubernetes", **usual())
    pods = objects("pods", "--all-namespaces", "--selector=tier!=control-plane")
    assert [name for name, pod in pods.items() if pod["metadata"]["creationTimestamp"] < began] == []
    assert (sh("cp2", f"cat {PKI}/ca.crt"), objects("secrets")["mine"]["data"]) == (authority, {"a": "Yg=="})
    assert old_credentials()[0] == "401"
    check_network()


def test_the_kubeconfig_and_the_pool_are_still_the_clusters_own():
    before = machines("a")
    run = play("bootstrap", **usual(2))
    assert ("no longer accepted" in run.output, set(before) < set(machines("a"))) == (False, True)
    assert play("configure", **usual(2)).changed == 0
    play("bootstrap", **usual())


def test_a_node_that_is_down_blocks_the_last_step():
    lab("power", "off", "w2")
    eventually(lambda: node_states()["w2"].startswith("NotReady"))
    kubectl("delete", "pods", "--all-namespaces", "--field-selector=spec.nodeName=w2", "--force")
    assert_refused(attempt("rotate", rotate="ca", **usual()), "w2: is down or out of reach, so the old keys stay")
    assert sh("cp1", f"grep -c BEGIN {PKI}/ca.crt") == "2"
    lab("power", "on", "w2")
    play("rotate", rotate="ca", **usual())
    assert [sh(host, f"grep -c BEGIN {PKI}/ca.crt") for host in ("cp1", "w2")] == ["1", "1"]
    check_network()
