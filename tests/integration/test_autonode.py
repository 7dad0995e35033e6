"""AutoNode on a real API server, which plays the ROSA cluster and the management cluster. It needs no lab."""

import json
import os
import random
import subprocess
import sys
import threading
import time
from pathlib import Path

import ocm_server
import pytest
import yaml
from ansible.module_utils.testing import patch_module_args
from ansible_collections.slipway.kube.plugins.module_utils._rosa.schema import foreseen_problems
from ansible_collections.slipway.kube.plugins.modules import rosa_autonode
from api_server import Refused, api_server, definition
from autonode_controllers import (
    CLASS_API,
    CLASSES,
    PLANE_API,
    POOLS,
    controlling,
    install_karpenter,
    karpenter,
    rosa_controller,
)
from autonode_samples import BROKEN_POOLS, node_class, node_pool
from lab_client import Run, assert_refused, eventually
from node_class_generator import generate
from ocm_server import CLIENT_ID, CLIENT_SECRET, ISSUER, ROLE

POOL = node_pool(limits={"cpu": 100}, weight=10)
needs_definitions = pytest.mark.skipif(not os.environ.get("SLIPWAY_TEST_CRDS"), reason="needs SLIPWAY_TEST_CRDS")


@pytest.fixture(scope="module")
def api():
    with api_server() as server, controlling(lambda: (karpenter(server), rosa_controller(server))):
        server.define(PLANE_API, "ROSAControlPlane")
        yield server


@pytest.fixture(scope="module")
def ocm():
    with ocm_server.ocm_server() as server:
        server.omit_mode = True
        yield server


@pytest.fixture
def play(api, ocm, tmp_path):
    """The keywords go into shop's slipway_autonode. The credentials are in the environment, as in AWX."""

    def run(*options, clusters=None, **keys):
        urls = {name: ocm.access[name] for name in ("url", "token_url")}
        shop = {"slipway_autonode": {**urls, "role_arn": ROLE, "timeout": 30, **keys}}
        shared = {"slipway_kubeconfig": str(api.kubeconfig), "ansible_ssh_executable": "/bin/false"}
        hosts = {"shop": shop, "plain": {}} if clusters is None else clusters
        groups = {"kube_clusters": {"hosts": hosts}} if hosts else {}
        (tmp_path / "inventory.json").write_text(json.dumps({"all": {"vars": shared, "children": groups}}))
        environment = {f"OCM_{name.upper()}": value for name, value in ocm.access.items()}
        began, program = time.monotonic(), Path(sys.executable).with_name("ansible-playbook")
        result = subprocess.run(
            [program, "-i", tmp_path / "inventory.json", "slipway.kube.autonode", *options],
            env={**os.environ, **environment, "ANSIBLE_NOCOLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert CLIENT_SECRET not in result.stdout
        assert "eyJ" not in result.stdout
        return Run(result.returncode, result.stdout, time.monotonic() - began)

    return run


@pytest.fixture
def module(api, ocm, capsys):
    def run(**options):
        wish = {"mode": "enabled", "role_arn": ROLE, "settle": 1, "timeout": 10, "kubeconfig": str(api.kubeconfig)}
        with patch_module_args({**ocm.access, **wish, **options}), pytest.raises(SystemExit):
            rosa_autonode.main()
        return {"failed": False, "changed": False, **json.loads(capsys.readouterr().out)}

    return run


def control_plane(api, name, cluster, version="4.22.1", ready=True):
    spec = {"region": "eu-west-1", "rosaClusterName": cluster, "version": "4.22.1", "versionGate": "Acknowledge"}
    status = {"ready": ready, "id": f"id-{name}", "version": version, "oidcEndpointURL": f"https://{ISSUER}"}
    document = {"apiVersion": PLANE_API, "kind": "ROSAControlPlane", "metadata": {"name": name}, "spec": spec}
    return api.path(api.apply(document, status))


def versions(api):
    return [each["metadata"]["resourceVersion"] for path in (CLASSES, POOLS) for each in api.items(path)]


def test_the_module_runs_as_any_other():
    with ocm_server.ocm_server() as own:
        options = json.dumps({**own.access, "cluster": "shop", "mode": "Enabled", "role_arn": ROLE})
        words = ("localhost", "-m", "slipway.kube.rosa_autonode", "-a", options, "--diff")
        argv = [Path(sys.executable).with_name("ansible"), *words]
        result = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True)
    assert "+++ after: Cluster shop (2abc)" in result.stdout
    assert own.clusters[0]["auto_node"] == {"mode": "enabled"}


def test_it_fails_if_no_cluster_has_the_variable(play):
    assert_refused(play(clusters={}), "MissingVariable: No cluster has slipway_autonode")
    assert_refused(play("--limit", "plain"), "MissingVariable: No cluster has slipway_autonode")


def test_mistakes_are_refused_before_ocm_is_asked(play, ocm):
    mistakes = {
        "has no key roleArn. Did you mean role_arn?": {"roleArn": ROLE},
        "without role_arn": {},
        "has no key client_secret:...": {f"client_secret:{CLIENT_SECRET}": None},
        "spec.wieght: unknown field": {"role_arn": ROLE, "manifests": [node_class(), BROKEN_POOLS[0]]},
        "neither in the manifests nor in the cluster": {"role_arn": ROLE, "manifests": POOL},
        "there is no file": {"role_arn": ROLE, "manifests": "absent.yml"},
        "needs slipway_management_kubeconfig": {"role_arn": ROLE, "control_plane": "shop"},
        "must be a mapping": "enabled",
        "'forgotten' is undefined": "{{ forgotten }}",
    }
    clusters = {f"c{number}": {"slipway_autonode": value} for number, value in enumerate(mistakes.values())}
    clusters["misspelt"] = {"slipway_autonode": {"role_arn": ROLE}, "slipway_management_kubconfig": "a"}
    assert_refused(play(clusters=clusters), *mistakes, "Did you mean slipway_management_kubeconfig?")
    assert ocm.calls == []


def test_it_prints_the_trust_policy_without_an_inventory_group(play, ocm):
    variables = {"slipway_cluster": "shop", "slipway_autonode": {**ocm.access, "print_trust_policy": "yes"}}
    run = play("-e", json.dumps(variables), clusters={})
    assert (run.status, run.changed, ocm.bodies("PATCH")) == (0, 0, []), run
    assert f'"Federated": "arn:aws:iam::123456789012:oidc-provider/{ISSUER}"' in run.output


def test_check_mode_before_there_is_a_karpenter(play, ocm):
    run = play("--check", "--diff", manifests=[POOL, node_class()])
    assert (run.status, run.changed, ocm.bodies("PATCH")) == (0, 2, []), run
    assert all(words in run.output for words in (ROLE, "+++ after: NodePool spot", "no NodePool API yet"))


def test_it_enables_waits_for_the_api_and_makes_the_pools(play, api, ocm, tmp_path):
    text = yaml.safe_dump_all([POOL, node_class()])
    (tmp_path / "pools.yml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    # As if it had been given the role at its creation.
    ocm.clusters[0].update(
        auto_node={"mode": "disabled"}, aws={**ocm.clusters[0]["aws"], "auto_node": {"role_arn": ROLE}}
    )
    ocm.on_change = threading.Timer(1.5, install_karpenter, [api]).start
    run = play("-vvv", manifests=["pools.yml"], client_id=CLIENT_ID, client_secret=CLIENT_SECRET)
    assert (run.status, run.changed, len(ocm.bodies("PATCH"))) == (0, 2, 1), run
    assert api.get(f"{POOLS}/spot")["status"]["conditions"][0]["status"] == "True"

    before = versions(api)
    run = play(manifests=["pools.yml"])
    assert (run.status, run.changed, len(ocm.bodies("PATCH")), versions(api)) == (0, 0, 1, before), run


def test_an_export_and_an_older_version_change_nothing(play, api):
    export = {"apiVersion": "v1", "kind": "List", "items": api.items(POOLS)}
    export["items"][0]["metadata"]["annotations"]["karpenter.sh/nodepool-hash"] = "of long ago"
    older = {**node_class(), "apiVersion": "karpenter.hypershift.openshift.io/v1beta1"}
    run = play(manifests=[json.dumps(export), older])
    assert (run.status, run.changed) == (0, 0), run
    assert "goes as karpenter.hypershift.openshift.io/v1" in " ".join(run.output.split())


def test_a_dropped_field_is_shown_and_then_removed(play, api):
    before, lighter = versions(api), node_pool(limits={"cpu": 100})
    run = play("--check", "--diff", manifests=lighter)
    assert (run.status, run.changed, versions(api)) == (0, 1, before), run
    assert any(line.startswith("-") and "weight" in line for line in run.output.splitlines())
    assert play(manifests=lighter).changed == 1
    pool = api.get(f"{POOLS}/spot")
    assert "weight" not in pool["spec"]
    assert pool["status"]["conditions"][0]["observedGeneration"] == pool["metadata"]["generation"] == 2


def test_a_class_that_is_not_ready_holds_back_the_pools(play, api):
    lost = node_class("lost", subnetSelectorTerms=[{"id": "subnet-0"}])
    run = play(manifests=[node_pool(uses="lost"), lost], timeout=1)
    assert_refused(run, "OpenshiftEC2NodeClass lost: Ready is False", "No subnet matches", '"changed": true')
    assert api.get(f"{POOLS}/spot")["metadata"]["generation"] == 2


def test_a_user_who_may_only_read_is_told_apart_from_a_faulty_manifest(play, api, tmp_path):
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "onlooker"}}
    api.apply(
        {**rbac, "kind": "ClusterRole", "rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]}
    )
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "onlooker"}
    api.apply(
        {**rbac, "kind": "ClusterRoleBinding", "roleRef": role, "subjects": [{"kind": "User", "name": "onlooker"}]}
    )
    config = json.loads(api.kubeconfig.read_text())
    config["users"][0]["user"]["as"] = "onlooker"
    (tmp_path / "onlooker").write_text(json.dumps(config))
    run = play("-e", f"slipway_kubeconfig={tmp_path}/onlooker", manifests=[node_class("new")])
    assert_refused(run, "ApiUnreadable: ", "was not accepted")


@needs_definitions
def test_the_server_refuses_before_the_role_or_any_object_changes(play, api, ocm):
    for pool in BROKEN_POOLS:
        with pytest.raises(Refused):
            api.apply(pool)
    before = versions(api)
    run = play(role_arn=f"{ROLE}-2", manifests=[node_class("new"), BROKEN_POOLS[4]])
    assert_refused(run, "NodePool spot was not accepted", "restricted")
    assert (len(ocm.bodies("PATCH")), versions(api)) == (1, before)


@needs_definitions
def test_our_rules_for_a_class_agree_with_its_definition(api):
    [served] = definition(CLASS_API, "OpenshiftEC2NodeClass", namespaced=False)["spec"]["versions"]
    schema, dice, verdicts = served["schema"]["openAPIV3Schema"]["properties"]["spec"], random.Random(1), []
    for _each in range(1500):
        document, refusal = {**node_class("generated"), "spec": generate(schema, dice)}, ""
        try:
            api.request("POST", f"{CLASSES}?dryRun=All&fieldValidation=Strict", document)
        except Refused as error:
            refusal = str(error)
        assert bool(foreseen_problems(document)) == bool(refusal), (document, foreseen_problems(document), refusal)
        verdicts.append(bool(refusal))
    assert 400 < sum(verdicts) < 1100


def test_the_playbook_finds_the_control_plane_and_leaves_ocm_alone(play, api, ocm):
    path, calls = control_plane(api, "managed", "shop"), len(ocm.calls)
    run = play("-e", f"slipway_management_kubeconfig={api.kubeconfig}", settle=0)
    assert (run.status, run.changed, len(ocm.calls)) == (0, 1, calls), run
    assert api.get(path)["spec"]["autoNode"] == {"mode": "Enabled", "roleARN": ROLE}


def test_cluster_api_has_the_same_refusals(module, api, ocm):
    path = control_plane(api, "old", "twin", version="4.21.3")
    control_plane(api, "young", "twin")
    assert "needs 4.22.0" in module(control_plane="default/old")["msg"]
    assert "ambiguous" in module(cluster="twin")["msg"]
    assert "without role_arn" in module(control_plane="young", role_arn=None)["msg"]
    assert "cannot be disabled" in module(cluster="id-managed", mode="Disabled")["msg"]
    assert "no ROSAControlPlane other/old" in module(control_plane="other/old")["msg"]
    result = module(control_plane="old", mode="disabled")
    assert (result["failed"], result["changed"]) == (False, False)
    assert "autoNode" not in api.get(path)["spec"]
    assert module(cluster="2abc")["via"] == "ocm"


def test_the_controllers_verdict_is_the_modules(module, api):
    path = control_plane(api, "late", "late", ready=False)
    assert module(control_plane="late", _ansible_check_mode=True)["diff"]["after"]["mode"] == "enabled"
    assert "not ready after 0 s" in module(control_plane="late", timeout=0)["msg"]
    assert "autoNode" not in api.get(path)["spec"]
    threading.Timer(0.3, api.patch, [f"{path}/status", {"status": {"ready": True}}]).start()
    for changed in (True, False):
        result = module(control_plane="late", role_arn="arn:aws:iam::210987654321:role/foreign")
        assert (result["failed"], result["changed"], result["condition"]["status"]) == (True, changed, "False")
        assert "ROSAControlPlaneValid is False (InvalidConfiguration: The role is in another account)" in result["msg"]
    # At first the object still has the verdict on the earlier role.
    for changed in (True, False):
        result = module(control_plane="late")
        assert (result["failed"], result["changed"], result["condition"]["status"]) == (False, changed, "True")


@needs_definitions
def test_a_provider_that_is_too_old_for_autonode(module, api):
    older = definition(PLANE_API, "ROSAControlPlane")
    del older["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["autoNode"]
    api.apply(older)
    eventually(
        lambda: "autoNode" not in api.get(f"/apis/{PLANE_API}/namespaces/default/rosacontrolplanes/late")["spec"]
    )
    assert "2.9.2 or later" in module(control_plane="young")["msg"]
