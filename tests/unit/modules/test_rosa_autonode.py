"""The whole module against the stand-in for OCM. The clock is the tests' own, so nothing waits."""

import json
import time

import ocm_server
import pytest
from ansible.module_utils.testing import patch_module_args
from ansible_collections.slipway.kube.plugins.modules import rosa_autonode
from lab_client import assert_refused, without_the_lab
from ocm_server import CLIENT_SECRET, DROP, ISSUER, ROLE, cluster, error, jwt

OTHER = "arn:aws:iam::123456789012:role/teams/a+b/other"
ENABLE = {"auto_node": {"mode": "enabled"}, "aws": {"auto_node": {"role_arn": ROLE}}}
NO_ACCOUNT = {"client_id": None, "client_secret": None}
LAGGING = error(400, f"Role {ROLE} cannot be assumed")


@pytest.fixture
def ocm():
    with ocm_server.ocm_server() as server:
        yield server


@pytest.fixture
def pauses(monkeypatch):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    for clock in (time.time, time.monotonic):
        monkeypatch.setattr(time, clock.__name__, lambda real=clock: real() + sum(slept))
    return slept


@pytest.fixture
def run(ocm, pauses, monkeypatch, capsys):
    for name in ("CLIENT_ID", "CLIENT_SECRET", "TOKEN"):
        monkeypatch.delenv(f"OCM_{name}", raising=False)

    def run(check=False, **options):
        warnings = []
        monkeypatch.setattr(rosa_autonode.AnsibleModule, "warn", lambda self, text: warnings.append(text))
        arguments = {**ocm.access, "cluster": "shop", "mode": "enabled", "role_arn": ROLE, **options}
        with patch_module_args({**arguments, "_ansible_check_mode": check}), pytest.raises(SystemExit):
            rosa_autonode.main()
        output = capsys.readouterr().out
        assert "eyJ" not in output
        assert CLIENT_SECRET not in output
        return {"failed": False, "changed": False, **json.loads(output), "warned": " ".join(warnings)}

    return run


@pytest.mark.parametrize("omit_mode", [False, True])
@pytest.mark.parametrize("mode", ["enabled", "Enabled"])
def test_it_enables_once_and_then_sends_only_a_new_role(run, ocm, mode, omit_mode):
    ocm.omit_mode = omit_mode
    first = run(mode=mode)
    assert (first["changed"], first["mode"], first["role_arn"], first["via"]) == (True, "enabled", ROLE, "ocm")
    ocm.clusters[0]["auto_node"]["status"] = {"node_count": 1}
    assert not run(mode=mode)["changed"]
    assert run(mode=mode, role_arn=OTHER)["changed"]
    assert not run(mode=None, role_arn=OTHER)["changed"]
    assert "cannot be disabled" in run(mode="Disabled")["msg"]
    assert ocm.bodies("PATCH") == [ENABLE, {"aws": {"auto_node": {"role_arn": OTHER}}}]


@pytest.fixture
def inside(serve):
    """Gives a kubeconfig for a cluster that serves these API groups."""

    def kubeconfig(*groups, identity="external-2abc"):
        answer = {"groups": [{"name": name} for name in groups], "spec": {"clusterID": identity}}
        return {
            "current-context": "it",
            "contexts": [{"name": "it", "context": {"cluster": "it"}}],
            "clusters": [{"name": "it", "cluster": {"server": serve(lambda *_request: (200, answer))}}],
        }

    return kubeconfig


def with_a_role_from_its_creation(ocm, **fields):
    ocm.omit_mode, ocm.clusters = True, [cluster(**fields)]
    ocm.clusters[0]["aws"]["auto_node"] = {"role_arn": ROLE}


@pytest.mark.parametrize("fields", [{}, {"auto_node": {"mode": "disabled"}}])
def test_a_role_alone_is_not_taken_for_enabled(run, ocm, fields):
    with_a_role_from_its_creation(ocm, **fields)
    assert run(mode=None, role_arn=None)["mode"] == "unknown"
    assert "workload_kubeconfig" in run(mode="disabled")["msg"]
    assert (run()["changed"], ocm.bodies("PATCH")) == (True, [ENABLE])


@pytest.mark.parametrize("fields", [{}, {"auto_node": {"mode": "disabled"}}])
def test_karpenters_api_decides_where_ocm_omits_the_mode(run, ocm, inside, fields):
    with_a_role_from_its_creation(ocm, **fields)
    assert not run(workload_kubeconfig=inside("karpenter.hypershift.openshift.io"))["changed"]
    assert run(mode="disabled", workload_kubeconfig=inside())["mode"] == "disabled"
    result = run(workload_kubeconfig=inside("karpenter.sh"))
    assert (result["failed"], result["mode"], ocm.bodies("PATCH")) == (False, "enabled", [ENABLE])


def test_a_cluster_that_turns_out_to_be_enabled_gets_only_the_role(run, ocm):
    with_a_role_from_its_creation(ocm)
    ocm.script["PATCH"] = [error(400, "AutoNode is already enabled")]
    assert not run(role_arn=OTHER)["failed"]
    assert ocm.bodies("PATCH")[1:] == [{"aws": {"auto_node": {"role_arn": OTHER}}}]


def test_another_clusters_kubeconfig_is_refused(run, ocm, inside):
    assert "is for the cluster other" in run(workload_kubeconfig=inside(identity="other"))["msg"]
    assert ocm.bodies("PATCH") == []


@pytest.mark.parametrize("name", ["TOKEN", "CLIENT_SECRET"])
@pytest.mark.parametrize("value", ["planted\nplanted", "planted\\'planted\"", "planted\u20ac"])
def test_a_malformed_credential_is_not_shown(run, monkeypatch, name, value):
    monkeypatch.setenv(f"OCM_{name}", value)
    result = run(client_secret=None)
    assert result["failed"]
    assert "planted" not in json.dumps(result)


def test_check_mode_shows_the_difference_and_neither_writes_nor_waits(run, ocm, pauses):
    ocm.states = ["installing"]
    result = run(check=True)
    assert result["changed"]
    assert result["diff"]["before"] == {"mode": "disabled", "role_arn": ""}
    assert result["diff"]["after"] == {"mode": "enabled", "role_arn": ROLE}
    assert "installing" in result["warned"]
    assert ocm.bodies("PATCH") == pauses == []


@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize(
    ("options", "clusters", "cause"),
    [
        ({"role_arn": None}, [cluster()], "without role_arn"),
        ({"role_arn": "arn:aws:iam::123456789012:user/me"}, [cluster()], "not an IAM role's ARN"),
        ({"mode": "on"}, [cluster()], "enabled or disabled"),
        ({"mode": None}, [cluster()], "no role to replace"),
        ({"cluster": "x' OR name != '"}, [cluster()], "not a cluster's name"),
        ({"timeout": -1}, [cluster()], "timeout must be"),
        ({"control_plane": "shop"}, [cluster()], "either cluster or control_plane"),
        ({}, [cluster(hypershift={"enabled": False})], "only for ROSA HCP"),
        ({}, [cluster(version={"raw_id": "4.21.9"}, state="installing")], "needs 4.22.0"),
        ({}, [cluster(state="hibernating")], "hibernating"),
        ({}, [cluster(), cluster(identifier="3def")], "ambiguous"),
        ({}, [cluster("other")], "no ROSA cluster"),
        (NO_ACCOUNT, [cluster()], "OCM needs client_id"),
        ({"client_id": None}, [cluster()], "needs its client_id"),
    ],
)
def test_refusals_come_before_any_write(run, ocm, pauses, options, clusters, cause, check):
    ocm.clusters = clusters
    result = run(check=check, **options)
    assert (result["failed"], result["changed"]) == (True, False)
    assert cause in result["msg"]
    assert ocm.bodies("PATCH") == pauses == []


@pytest.mark.parametrize("fields", [{}, {"auto_node": {"mode": "disabled"}}, {"hypershift": {}, "state": "error"}])
def test_disabled_where_it_is_off_is_unchanged(run, ocm, fields):
    ocm.clusters = [cluster(**fields)]
    result = run(mode="disabled")
    assert (result["failed"], result["changed"], result["mode"], ocm.bodies("PATCH")) == (False, False, "disabled", [])


def test_without_a_wish_it_gives_the_trust_policy(run):
    (statement,) = run(mode=None, role_arn=None)["trust_policy"]["Statement"]
    assert statement["Principal"] == {"Federated": f"arn:aws:iam::123456789012:oidc-provider/{ISSUER}"}
    assert statement["Condition"] == {"StringEquals": {f"{ISSUER}:sub": "system:serviceaccount:kube-system:karpenter"}}


def test_every_page_is_read_and_an_id_wins_over_a_name(run, ocm):
    ocm.page_size = 2
    ocm.clusters = [*(cluster("twin", f"id{number}") for number in range(4)), cluster("last", "twin")]
    assert run(cluster="twin")["cluster"]["name"] == "last"
    assert [call.query["page"] for call in ocm.calls if call.query] == ["1", "2", "3"]
    assert run(cluster="external-id2")["cluster"]["id"] == "id2"


def test_it_waits_for_ready_before_and_after_and_renews_its_token(run, ocm):
    ocm.lifetime = 100
    ocm.states = [*["installing"] * 20, "ready", "updating", "ready"]
    result = run(**NO_ACCOUNT, token=ocm.offline_token + "\n")
    assert (result["failed"], result["cluster"]["state"], ocm.bodies("PATCH")) == (False, "ready", [ENABLE])
    # The stand-in takes each offline token once, and no reading was refused and repeated.
    assert len(ocm.bodies("POST")) > 3
    assert len(ocm.bodies("GET")) == 24


def test_the_wait_ends(run, ocm, pauses):
    ocm.states = ["installing"]
    assert "not ready after 100 s, but installing" in run(timeout=100)["msg"]
    assert sum(pauses) <= 100
    ocm.states = ["installing", "error"]
    assert "state error" in run()["msg"]
    assert ocm.bodies("PATCH") == []


def test_it_waits_for_iam(run, ocm, pauses):
    ocm.script["PATCH"] = [LAGGING] * 4
    result = run()
    assert (result["changed"], pauses) == (False, [10, 10, 10])
    assert "trust policy" in result["msg"]
    assert result["trust_policy"]
    ocm.script["PATCH"] = [LAGGING] * 3
    assert run()["changed"]


@pytest.mark.parametrize(
    ("method", "reply", "retried"),
    [
        *((method, error(status, "Busy"), True) for method in ("GET", "PATCH") for status in (429, 503)),
        *(("GET", reply, True) for reply in (error(500, "Oh"), (502, b"<html>"), DROP)),
        *(("PATCH", reply, False) for reply in (error(500, "Oh"), (502, b""), DROP)),
        *((method, reply, False) for method in ("GET", "PATCH") for reply in (error(403, "No"), (302, b""))),
    ],
)
def test_retries(run, ocm, pauses, method, reply, retried):
    ocm.script[method] = [reply] * 3
    assert run()["failed"]
    assert len(ocm.bodies(method)) == (3 if retried else 1)
    assert pauses == (pytest.approx([1, 2], rel=0.21) if retried else [])
    ocm.script[method] = [reply] * 2
    assert run()["changed"] is retried


def test_an_error_has_the_reason_and_the_operation(run, ocm):
    ocm.script["PATCH"] = [error(451, "Terms are due.")]
    assert "451: Terms are due (CLUSTERS-MGMT-451, operation id op-7). The account" in run()["msg"]


def test_an_accepted_change_that_does_not_show_is_a_failure(run, ocm):
    ocm.script["PATCH"] = [(200, b"")]
    result = run()
    assert result["changed"]
    assert "still has AutoNode disabled" in result["msg"]


def test_an_access_token_is_used_as_it_is_and_never_shown(run, ocm):
    assert run(**NO_ACCOUNT, token=ocm.issue())["changed"]
    assert "Bad header Bearer ********" in run(**NO_ACCOUNT, token=jwt(typ="Bearer"))["msg"]
    assert ocm.bodies("POST") == []


def test_a_revoked_token_is_renewed_once(run, ocm):
    ocm.on_change = ocm.access_tokens.clear
    assert not run()["failed"]
    assert len(ocm.bodies("POST")) == 2
    ocm.script["POST"] = [(200, {"access_token": "opaque-and-unknown"})] * 2
    assert "gave 401: Bad header Bearer ******** (" in run()["msg"]


def test_the_token_service_is_retried_for_15_seconds_but_not_after_a_refusal(run, ocm, pauses, monkeypatch):
    monkeypatch.setenv("OCM_TOKEN", "an/opaque token")
    message = run(**NO_ACCOUNT)["msg"]
    assert "invalid_grant" in message
    assert "opaque" not in message
    assert "Basic ********" in run(client_secret="wrong-secret")["msg"]
    assert pauses == []
    ocm.script["POST"] = [(503, b"")] * 5
    assert "gave 503" in run()["msg"]
    assert sum(pauses) == 15
    ocm.script["POST"] = [(500, b""), DROP]
    assert run()["changed"]


def test_which_credentials_win(run, ocm, monkeypatch):
    run(token=ocm.offline_token)
    monkeypatch.setenv("OCM_CLIENT_ID", ocm_server.CLIENT_ID)
    monkeypatch.setenv("OCM_CLIENT_SECRET", CLIENT_SECRET)
    run(**NO_ACCOUNT)
    assert not run(**NO_ACCOUNT, token=ocm.offline_token)["failed"]
    assert [form["grant_type"] for form in ocm.bodies("POST")] == [*["client_credentials"] * 2, "refresh_token"]


def test_a_url_that_is_not_ocm(run, ocm):
    ocm.script["GET"] = [(200, b"<html>")]
    assert "Check url" in run()["msg"]
    assert "without credentials" in run(url=ocm.url.replace("//", "//me:pass@"))["msg"]


@pytest.mark.skipif(not ocm_server.SCHEMA.exists(), reason="OCM's description is not beside the checkout")
def test_the_stand_in_notices_what_the_description_does_not_allow():
    call = ocm_server.Call("PATCH", f"{ocm_server.CLUSTERS}/1", {"dry": "1"}, {"auto_node": {"role_arn": ROLE}})
    assert len(list(ocm_server._violations(call, (200, cluster(state="fine"))))) == 3


@pytest.mark.playbook
def test_the_playbook_looks_for_karpenters_api_and_shows_no_misplaced_secret(ocm, inside, tmp_path):
    with_a_role_from_its_creation(ocm, auto_node={})
    (tmp_path / "kubeconfig").write_text(json.dumps(inside()))
    wish = {**ocm.access, "role_arn": ROLE, "timeout": 0}
    hosts = {
        "shop": {"slipway_kubeconfig": str(tmp_path / "kubeconfig"), "slipway_autonode": wish},
        "typo": {"slipway_autonode": {f"client_secret:{CLIENT_SECRET}": None}},
    }
    run = without_the_lab("autonode", {"kube_clusters": {"hosts": hosts}})
    assert_refused(run, "Karpenter's API has not appeared", "has no key client_secret:...")
    assert ocm.bodies("PATCH") == [ENABLE]
    assert CLIENT_SECRET not in run.output
