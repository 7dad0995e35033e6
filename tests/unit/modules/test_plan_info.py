from __future__ import annotations

import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
import yaml
from ansible.module_utils.testing import patch_module_args
from ansible_collections.slipway.kube.plugins.module_utils._api import workloads
from ansible_collections.slipway.kube.plugins.module_utils._api.client.connection import ApiError, Connection
from ansible_collections.slipway.kube.plugins.modules import plan_info

STATUS = {"nodeInfo": {"kubeletVersion": "v1.32.3"}, "conditions": [{"type": "Ready", "status": "True"}]}
ROLE = {"node-role.kubernetes.io/control-plane": ""}
NODES = [
    {"kind": "Node", "metadata": {"name": "cp1", "labels": ROLE}, "status": STATUS},
    {"kind": "Node", "metadata": {"name": "w1", "labels": None}, "spec": None, "status": STATUS},
]
POD = {"kind": "Pod", "metadata": {"name": "bare"}, "spec": {"nodeName": "w1"}}
BUDGET = {"kind": "PodDisruptionBudget", "metadata": {"name": "all"}, "spec": {"selector": {}, "maxUnavailable": 0}}
DUMP = json.dumps({"apiVersion": "v1", "items": [*NODES, POD, BUDGET], "kind": "List"}, indent=4)
BLOCKERS = ["BudgetNeverAllowsEviction", "BarePod"]


class FakeApi(Connection):
    def __init__(self, lists):
        self.lists, self.servers = lists, ["https://balancer.test"]

    def get(self, path):
        name = path.partition("?")[0].rpartition("/")[2]
        if name == "version":
            return {"gitVersion": "v1.32.3"}
        if name not in self.lists:
            raise ApiError(f"{path} gave 403.", 403)
        return {"items": self.lists[name]}


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mirror")
    (folder / "stable-1.33.txt").write_text("v1.33.4\n")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def run(monkeypatch, capsys, mirror):
    def run(api=None, **arguments):
        warned = []
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(plan_info.Connection, "from_params", lambda params: api or pytest.fail("connected"))
        monkeypatch.setattr(plan_info.AnsibleModule, "warn", lambda self, text: warned.append(text))
        defaults = {"version": "1.34.3", "release_url": mirror, "now": "2026-01-01T00:00:00Z"}
        servers = {} if api else {"apiservers": {"cp1": "v1.32.3"}}
        with patch_module_args({**defaults, **servers, **arguments}), pytest.raises(SystemExit):
            plan_info.main()
        return {**json.loads(capsys.readouterr().out), "warned": warned}

    return run


def reasons(findings):
    return [finding["reason"] for finding in findings]


def test_data_needs_no_cluster_and_returns_what_is_documented(run):
    result = run(nodes=NODES, pods=[POD], budgets=[BUDGET])
    assert result.keys() - {"changed", "invocation", "warned"} == yaml.safe_load(plan_info.RETURN).keys()
    assert reasons(result["blockers"]) == BLOCKERS
    assert result["route"] == ["1.33.4", "1.34.3"]
    assert result["warned"] == [f"{each['reason']}: {each['message']}" for each in result["plan_warnings"]]
    assert not run(nodes=NODES, pods=[POD], budgets=[BUDGET], evict_bare_pods=True, bypass_budgets=True)["blockers"]


def test_an_api_server_that_is_no_node_is_pointed_out(run):
    assert "APIServerWithoutNode" in reasons(run(nodes=NODES[1:])["plan_warnings"])


def test_a_failed_look_up_is_a_blocker(run):
    (blocker,) = run(nodes=NODES, version="1.34")["blockers"]
    assert "slipway_versions" in blocker["message"]
    assert "stable-1.34.txt" in blocker["message"]


def test_live(run):
    hook = {"name": "policy.test", "clientConfig": {"service": {"namespace": "shop", "name": "policy"}}}
    endpoint = {"addresses": ["192.0.2.1"], "nodeName": "w1", "targetRef": {"name": "policy-0"}}
    lists = {
        "nodes": [{**each, "spec": {}} for each in NODES],
        "pods": [POD],
        "poddisruptionbudgets": [BUDGET],
        "validatingwebhookconfigurations": [{"webhooks": [hook]}],
        "endpointslices": [{"endpoints": [endpoint]}] * 2,
    }
    result = run(FakeApi(lists))
    assert reasons(result["blockers"]) == BLOCKERS
    assert "SingleReplicaWebhook" in reasons(result["plan_warnings"])
    assert result["steps"][0] == {"action": "control_plane", "version": "1.33.4", "nodes": ["cp1"]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("chunk", [None, 61, 64, 97])
def test_src_whole_or_an_item_at_a_time(run, tmp_path, monkeypatch, encoding, chunk):
    if chunk:
        monkeypatch.setattr(workloads, "MAX_BYTES", 1000)
        monkeypatch.setattr(workloads, "_CHUNK", chunk)
    (tmp_path / "dump").write_text(DUMP, encoding)
    assert reasons(run(src=str(tmp_path / "dump"))["blockers"]) == BLOCKERS


@pytest.mark.parametrize("text", [DUMP[:-60], DUMP[:-1], DUMP + DUMP, "items:\n" * 200])
def test_a_large_file_is_never_read_in_part(run, tmp_path, monkeypatch, text):
    monkeypatch.setattr(workloads, "MAX_BYTES", 1000)
    (tmp_path / "dump").write_text(text)
    assert "damaged or cut short" in run(src=str(tmp_path / "dump"))["msg"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nodes or src"),
        ({"src": "/missing.json"}, "/missing.json: cannot be read"),
        ({"nodes": NODES, "version": 1.3}, "quotes"),
        ({"nodes": [{"metadata": {}}]}, "nodes[0]: Node: metadata.name is missing"),
        ({"nodes": NODES * 2}, "Node cp1 is given twice"),
        ({"nodes": [POD]}, "kind is 'Pod'"),
        ({"nodes": NODES, "pods": [{**POD, "spec": {"volumes": "x"}}]}, "Pod bare: spec.volumes must be a list"),
        ({"nodes": NODES, "pods": [{**POD, "spec": {"nodeName": "w1", "overhead": {"cpu": "x"}}}]}, "default/bare"),
        ({"nodes": NODES, "budgets": [{**BUDGET, "spec": {"selector": {"app": "x"}}}]}, "default/all: spec.selector"),
    ],
)
def test_bad_input(run, arguments, message):
    assert message in run(**arguments)["msg"]


@pytest.mark.parametrize(
    ("case", "blockers", "warning"),
    [
        *((name, set(), "BudgetLeftToOperator") for name in ("cloudnative-pg", "longhorn", "strimzi", "rook")),
        *((name, {"BudgetNeverAllowsEviction"}, "") for name in ("stays-deployment", "stays-single-postgres")),
        ("local-volume", set(), "PodTiedToNode: Pod shop/search-0"),
        ("job-without-retry", set(), "JobWillFail: Evicting its pod fails the Job shop/migrate"),
        ("node-list", set(), ""),
    ],
)
def test_the_workloads_that_people_run(run, case, blockers, warning):
    [path] = Path(__file__).with_name("cases").glob(f"{case}.*")
    result = run(src=str(path), apiservers={"cp1": "1.33.4"}, evict_emptydir_pods="shop")
    assert {each["reason"] for each in result["blockers"]} == blockers
    assert any(f"{each['reason']}: {each['message']}".startswith(warning) for each in result["plan_warnings"])


def test_a_large_typed_list_gives_its_items_their_kind(tmp_path, monkeypatch):
    monkeypatch.setattr(workloads, "MAX_BYTES", 100)
    assert len(workloads.read_dump(str(Path(__file__).with_name("cases") / "node-list.json"))["nodes"]) == 3
