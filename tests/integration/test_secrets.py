"""The jobs run with -vvv --diff, some with only the shipped RBAC. No secret may turn up where it does not belong."""

import base64
import json
import re
from pathlib import Path

import pytest
from lab_checks import everywhere, leftovers, node_states
from lab_client import (
    ROOT,
    assert_refused,
    attempt,
    beside_the_inventory,
    deploy_web,
    eventually,
    kubectl,
    lab,
    quick_to_notice,
    running_lab,
    sh,
)
from lab_configs import os_configs
from lab_pools import machines, pool

pytestmark = pytest.mark.long
OLD, NEW, HOSTS = "1.34.0", "1.34.3", ["cp1", "w1", "w2", "spare1", "spare2"]
PLANTED = {
    "file": "planted-in-a-file",
    "changed": "planted-anew",
    "registry": "planted-login",
    "backup": "planted-words",
}
# A key, a join token (but not an Event's name), a service account's token, and the key of the shared certificates.
SHAPES = (
    r"PRIVATE KEY-----\s*\\?n?\w|\b[a-z0-9]{6}\.(?![0-9a-f]{16})[a-z0-9]{16}\b|eyJ[\w-]{20,}\.eyJ"
    r"|certificate.?[kK]ey\W{1,8}[0-9a-f]{64}"
)
LEFT_ON_HOSTS = "find /tmp /var/tmp /run/slipway /root /home /var/log -type f ! -path '*/journal/*' ! -path '*/.ssh/*'"
secrets = set(PLANTED.values())


@pytest.fixture(scope="module", autouse=True)
def hosts():
    with running_lab(1, 2, spares=2):
        yield


def leaks(text):
    # In base64, a secret has three spellings, by where it starts.
    encoded = (base64.b64encode(b"." * shift + each.encode()).decode()[4:-4] for each in secrets for shift in range(3))
    found = [each for each in (*secrets, *encoded) if each in text]
    return found + [text[max(0, match.start() - 200) : match.end()] for match in re.finditer(SHAPES, text)]


def learn_the_keys():
    pems = sh("cp1", "cat /etc/kubernetes/pki/*.key /etc/kubernetes/pki/etcd/*.key", check=False)
    embedded = sh("cp1", "sed -n 's/.*client-key-data: //p' /etc/kubernetes/*.conf", check=False).split()
    pems += "".join(base64.b64decode(each).decode() for each in embedded)
    secrets.update(line for line in pems.splitlines() if len(line) == 64)


def loudly(job, *options, content="file", refusal=None, **variables):
    """Variables go in a file, as a vault's would: Ansible prints its own command line."""
    file = {"path": "/etc/planted", "content": {"secretRef": {"name": "mine", "dataKey": "it"}}}
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "mine"},
        "stringData": {"it": PLANTED[content]},
    }
    given = {
        "os_configs": [*os_configs(file), secret],
        "registry_credentials": {"private.lab.test": {"username": "reader", "password": PLANTED["registry"]}},
        "backup_passphrase": PLANTED["backup"],
        "kubeadm_config": quick_to_notice(),
        **{f"{kind}_dir": str(beside_the_inventory(kind)) for kind in ("report", "backup")},
        **variables,
    }
    (vault := beside_the_inventory("vault.json")).write_text(json.dumps({f"slipway_{k}": v for k, v in given.items()}))
    run = attempt(job, "-vvv", "--diff", "-e", f"@{vault}", *options)
    if refusal:
        assert_refused(run, refusal)
    else:
        assert run.status == 0, run
    learn_the_keys()
    assert leaks(run.output) == []
    return run


def assert_none_is_left():
    learn_the_keys()
    hosts = [*HOSTS, *machines("web")]
    written = [*beside_the_inventory("report").rglob("*"), *beside_the_inventory("backup").rglob("*")]
    assert leaks("".join(path.read_text(errors="replace") for path in written if path.is_file())) == []
    assert leaks("".join(everywhere("journalctl --all --output=verbose | tr -cd '[:print:]\\n'", hosts))) == []
    assert leaks("".join(everywhere(f"{LEFT_ON_HOSTS} -exec cat {{}} + | tr -cd '[:print:]\\n'", hosts))) == []
    assert not list(Path.home().glob(".ansible/tmp/*/slipway-kubernetes-*"))


def account(name):
    server = kubectl("get", "node/cp1", "-o", "jsonpath={.status.addresses[0].address}")
    cluster = {
        "server": f"https://{server}:6443",
        "certificate-authority-data": sh("cp1", "base64 -w0 /etc/kubernetes/pki/ca.crt"),
    }
    content = {
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": {"token": kubectl("create", "token", name, "-n", "kube-system")}}],
    }
    beside_the_inventory(name).write_text(json.dumps(content))
    return str(beside_the_inventory(name))


def test_the_search_finds_what_is_there():
    loudly("bootstrap", version=OLD)
    for path in (
        "/etc/planted",
        "/etc/kubernetes/admin.conf",
        "/etc/kubernetes/pki/sa.key",
        "/etc/containerd/config.toml",
    ):
        assert leaks(sh("cp1", f"cat {path}")), path
    assert_none_is_left()


def test_the_reader_can_read_and_no_more():
    deploy_web(2)
    kubectl("apply", "-f", str(ROOT / "examples/rbac"))
    reader = {"kubeconfig": account("slipway-reader")}
    assert "No drift on 3 nodes." in loudly("status", **reader).output
    assert "Plan hash" in loudly("plan", version=NEW, **reader).output
    role = ("-n", "kube-system", "role/slipway-reader")
    earlier = json.loads(kubectl("get", *role, "-ojson"))["rules"]
    earlier[-1]["resourceNames"].remove("slipway-last-upgrade")
    kubectl("patch", *role, "-p", json.dumps({"rules": earlier}))
    assert "Plan hash" in loudly("plan", version=NEW, **reader).output
    sh("w1", "systemctl stop kubelet")
    eventually(lambda: node_states()["w1"].startswith("NotReady"))
    assert "w1 is unhealthy" in loudly("remediate", "--check", unhealthy_after=0, **reader).output
    loudly("remediate", refusal="gave 403", unhealthy_after=0, **reader)


@pytest.mark.parametrize("repair_step", ["restart", "reboot", "fence"])
def test_the_repairer_can_repair(repair_step):
    if repair_step == "fence":
        lab("power", "off", "w1")
    else:
        sh("w1", "systemctl stop kubelet")
    eventually(lambda: node_states()["w1"].startswith("NotReady"))
    given = {"unhealthy_after": 0, "repair_cooldown": 0, "fence": str(ROOT / "tests/lab/fence.yml")}
    run = loudly("remediate", kubeconfig=account("slipway-repairer"), repair_ladder=["evidence", repair_step], **given)
    assert "repaired w1" in run.output
    assert "a host's credentials were used" not in run.output
    assert leftovers() == []


def test_no_other_job_leaks(edited_inventory):
    kubectl("delete", "deployment/web", "pdb/web")
    loudly("upgrade", version=NEW)
    loudly("configure", content="changed")
    for job in ("patch", "renew_certificates", "backup"):
        loudly(job, content="changed")
    loudly("restore", content="changed", confirm="kubernetes")
    grown = edited_inventory(lambda groups: groups["kube_control_plane"].update(groups["spares"]))
    given = {"content": "changed", "machine_pools": [pool("web", 1)]}
    loudly("bootstrap", *grown, **given)
    loudly("remove_node", *grown, nodes="w2", **given)


def test_nothing_is_left_and_a_reset_erases_the_rest(edited_inventory):
    assert_none_is_left()
    grown = edited_inventory(lambda groups: groups["kube_control_plane"].update(groups["spares"]))
    loudly("reset", *grown, confirm="kubernetes", content="changed", machine_pools=[pool("web", 1)])
    assert leaks("".join(everywhere("find /etc /opt /var/lib -xdev -type f -exec grep -Ih planted {} +", HOSTS))) == []
