"""The connection, the lock and the drain, against scripted servers on loopback."""

import contextlib
import itertools
import json
import ssl
import types
from datetime import datetime, timedelta, timezone
from urllib.parse import parse_qs, urlsplit

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._api import lock, nodes
from ansible_collections.slipway.kube.plugins.module_utils._api.client import connection
from ansible_collections.slipway.kube.plugins.module_utils._api.client.connection import ApiError, Connection
from ansible_collections.slipway.kube.plugins.module_utils._api.client.kubeconfig import Access
from ansible_collections.slipway.kube.plugins.module_utils._api.pools import agents
from ansible_collections.slipway.kube.plugins.module_utils._api.rollout import drain, gates, settle
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import LockLost, SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._model.settings import Settings
from ansible_collections.slipway.kube.plugins.module_utils._nodespec.agent_protocol import RELEASE, REPORT

CONSENT = Settings().consent


def connect(*urls, patience=2):
    return Connection(urls, Access(ssl.create_default_context()), patience)


class Clock:
    """Stands in for the module `time`. Only a sleep moves it."""

    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(connection, "time", Clock())
    return connection.time


@pytest.fixture
def scripted(serve, clock):
    """Takes answers, of which the last repeats. Gives the URL, and the time and continue token of each request."""

    def start(*script):
        times, tokens = [], []

        def answer(method, path, body):
            times.append(clock.now)
            tokens.append(parse_qs(urlsplit(path).query).get("continue", [""])[0])
            return script[min(len(times), len(script)) - 1]

        return types.SimpleNamespace(url=serve(answer), times=times, tokens=tokens)

    return start


def busy(retry_after):
    return 429, {}, ("Retry-After", retry_after)


def page(item, token=""):
    return 200, {"items": [{"n": item}], "metadata": {"continue": token}}


def test_a_long_list_is_read_in_growing_pages(serve):
    sizes = []

    def answer(method, path, body):
        query = parse_qs(urlsplit(path).query)
        start, size = int(query.get("continue", [0])[0]), int(query["limit"][0])
        sizes.append(size)
        end = min(start + size, 15000)
        return 200, {"items": [{"n": n} for n in range(start, end)], "metadata": {"continue": str(end % 15000 or "")}}

    assert [each["n"] for each in connect(serve(answer)).items("/x")] == list(range(15000))
    assert (sizes[0], sizes[-1], sorted(sizes)) == (500, 2000, sizes)


def test_a_failing_server_gives_way_to_the_next(serve):
    sick, well = serve(lambda *request: (503, {})), serve(lambda *request: (200, {"ok": True}))
    api = connect(sick, well)
    assert api.get("/x") == {"ok": True}
    assert api.servers == [well, sick]


def test_a_starting_servers_403_passes_but_a_ready_ones_is_final(serve):
    starting = [403] * 4
    assert connect(serve(lambda *request: (starting.pop() if starting else 200, {}))).get("/x") == {}
    asked = []
    strict = serve(lambda method, path, body: (asked.append(path), (200, "ok") if path == "/readyz" else (403, {}))[1])
    with pytest.raises(ApiError, match="403"):
        connect(strict).get("/x")
    assert asked == ["/x", "/readyz", "/x"]


@pytest.mark.parametrize(
    ("asked", "patience", "rest"),
    [("3", 120, 3), ("3600", 120, 10), ("5", 5, 2.5), ("-1", 5, 0), ("Fri, 31 Dec 2100 23:59:59 GMT", 5, 0)],
)
def test_a_busy_server_gets_the_rest_that_it_asks_for_within_bounds(scripted, asked, patience, rest):
    server = scripted(busy(asked), (200, {}))
    assert connect(server.url, patience=patience).get("/x") == {}
    assert rest <= server.times[1] <= rest + 1


def test_a_resting_server_holds_up_no_other(scripted, clock):
    resting, starting = scripted(busy("5")), scripted((503, {}), (200, {}))
    assert connect(resting.url, starting.url, patience=120).get("/x") == {}
    assert resting.times == [0]
    assert clock.now < 1


def test_a_server_that_stays_busy_is_given_up_in_time(scripted, clock):
    with pytest.raises(ApiError, match="gave 429") as caught:
        connect(scripted(busy("3600")).url, patience=5).get("/x")
    assert caught.value.status == 429
    assert clock.now <= 5


def test_a_list_goes_on_from_its_token_after_a_429(scripted):
    server = scripted(page(1, "a"), busy("2"), page(2))
    assert connect(server.url, patience=5).items("/x") == [{"n": 1}, {"n": 2}]
    assert server.tokens == ["", "a", "a"]
    assert server.times[2] >= 2


def test_a_list_starts_over_when_its_token_expires(scripted):
    server = scripted(page("stale", "a"), (410, {}), page(1, "b"), page(2))
    assert connect(server.url).items("/x") == [{"n": 1}, {"n": 2}]
    assert server.tokens == ["", "a", "", "b"]


def test_a_list_does_not_start_over_for_ever(scripted):
    server = scripted(*[page(1, "a"), (410, {})] * 9)
    with pytest.raises(ApiError, match="gave 410"):
        connect(server.url).items("/x")
    assert server.tokens == ["", "a"] * 4


@pytest.fixture
def lease_of(serve):
    stored = {}

    def answer(method, path, body):
        if method == "GET":
            return (200, stored["lease"]) if stored else (404, {})
        if method == "DELETE":
            return 200, stored.pop("lease")
        body["metadata"]["resourceVersion"] = "1"
        stored["lease"] = body
        return 200, body

    url = serve(answer)
    return stored, lambda name, gone=False: lock.Lock(connect(url), {"name": name}, lambda holder: gone)


def test_a_second_run_is_refused_by_name_and_releases_nothing(lease_of):
    stored, run = lease_of
    run("first").take()
    with pytest.raises(SlipwayError, match="locked by first"):
        run("second").take()
    run("second").release()
    assert stored
    run("first").release()
    assert not stored


@pytest.mark.parametrize("why", ["gone", "expired", "forced"])
def test_a_lock_is_taken_over_and_its_old_holder_stops(lease_of, monkeypatch, why):
    monkeypatch.setattr(lock, "time", Clock())
    stored, run = lease_of
    run("first").take()
    if why == "expired":
        long_ago = datetime.now(timezone.utc) - timedelta(seconds=lock.DURATION + 1)
        stored["lease"]["spec"]["renewTime"] = f"{long_ago:%Y-%m-%dT%H:%M:%SZ}"
    run("second", gone=why == "gone").take(force=why == "forced")
    with pytest.raises(LockLost, match="holder is now second"):
        run("first").hold()
    assert lock.time.now == (lock.GRACE if why == "expired" else 0)


def test_a_lease_that_expired_in_an_outage_stays_with_its_living_holder(lease_of, monkeypatch):
    stored, run = lease_of
    run("first").take()
    stored["lease"]["spec"]["renewTime"] = "2020-01-01T00:00:00Z"
    monkeypatch.setattr(lock, "time", Clock())
    monkeypatch.setattr(lock.time, "sleep", lambda _seconds: run("first").hold())
    with pytest.raises(SlipwayError, match="locked by first"):
        run("second").take()
    run("first").hold()


def test_a_dead_runs_lock_is_free_within_two_minutes():
    assert lock.DURATION + lock.GRACE <= 120
    assert lock.GRACE > lock.RENEW_EVERY


def test_a_deleted_node_leaves_no_other_released_to_its_agent(serve):
    annotations = {"w1": {}, "w2": {}}

    def answer(method, path, body):
        if method == "GET":
            annotations.pop("w1", None)
        if (name := path.rpartition("/")[2]) not in annotations:
            return 404, {}
        annotations[name].update(body["metadata"]["annotations"])
        return 200, {}

    releases = {name: {"allow": "reboot", "timeout": 1} for name in annotations}
    with pytest.raises(ApiError, match="w1 gave 404"):
        agents.release(lock.Lock(connect(serve(answer)), {"name": "me"}, bool), releases, reboot_timeout=1)
    assert annotations == {"w2": {RELEASE: None}}


@pytest.mark.parametrize(("second", "doubt"), [("rolled_back", False), ("", True)])
def test_one_node_that_did_not_roll_back_puts_its_batch_in_doubt(serve, second, doubt):
    codes, orders = {"w1": "rolled_back", "w2": second}, {}

    def answer(method, path, body):
        name = path.rpartition("/")[2]
        if method == "PATCH":
            orders.setdefault(name, body["metadata"]["annotations"][RELEASE])
        report = {
            "format": 1,
            "release": json.loads(orders[name])["id"],
            "error": "It was rolled back.",
            "code": codes[name],
        }
        return 200, {"metadata": {"name": name, "annotations": {REPORT: json.dumps(report)}}}

    releases = {name: {"allow": "drain", "timeout": 1} for name in codes}
    with pytest.raises(SlipwayError, match="w1: It was rolled back") as raised:
        agents.release(lock.Lock(connect(serve(answer)), {"name": "me"}, bool), releases, reboot_timeout=1)
    assert ("w2 may be half changed" in str(raised.value), raised.value.code) == (doubt, "rolled_back" * (not doubt))


class GuardedNode:
    """One node with one pod, whose budget refuses the first `refusals` evictions."""

    def __init__(self, refusals, cordoned=False):
        self.refusals, self.removals, self.attachments = refusals, [], []
        self.renewals = None
        status = {"conditions": [{"type": "Ready", "status": "True"}]}
        self.node = {
            "metadata": {"name": "w1", "resourceVersion": "1"},
            "spec": {"unschedulable": cordoned},
            "status": status,
        }
        owner = {"kind": "Job", "name": "j", "controller": True}
        metadata = {"namespace": "n", "name": "p", "uid": "u", "ownerReferences": [owner]}
        self.pods = [{"metadata": metadata, "spec": {"nodeName": "w1"}, "status": {"phase": "Running"}}]

    def __call__(self, method, path, body):
        if path.startswith("/api/v1/pods"):
            return 200, {"items": self.pods}
        if path.endswith("/kube-controller-manager"):
            return (
                (200, {"spec": {"renewTime": next(self.renewals), "leaseDurationSeconds": 15}})
                if self.renewals
                else (403, {})
            )
        if "/volumeattachments" in path:
            return 200, {"items": self.attachments}
        if method == "PATCH":
            taints = [{"key": "node.kubernetes.io/unschedulable"}] * bool(body["spec"]["unschedulable"])
            self.node["spec"] = {**body["spec"], "taints": taints}
            self.node["metadata"]["annotations"] = {k: v for k, v in body["metadata"]["annotations"].items() if v}
        if "/nodes/" in path:
            return 200, self.node
        self.removals.append((method, body.get("deleteOptions", body)["preconditions"]["uid"]))
        if method == "POST" and len(self.removals) <= self.refusals:
            return 429, {"details": {"causes": [{"message": "The disruption budget web needs 2 healthy pods"}]}}
        self.pods = self.pods if "dryRun" in body.get("deleteOptions", body) else []
        return 200, {}


def drained(serve, cluster, timeout=0.4, repair=None, **consent):
    return drain.drain(
        lock.Lock(connect(serve(cluster)), {"name": "me"}, bool), ["w1"], timeout, {**CONSENT, **consent}, repair
    )


def test_a_volume_that_the_node_no_longer_lists_is_waited_for_until_it_is_detached(serve):
    cluster = GuardedNode(refusals=0)
    for node in ("w1", "w2"):
        spec = {"nodeName": node, "source": {"persistentVolumeName": f"of-{node}"}}
        cluster.attachments.append(
            {"metadata": {"deletionTimestamp": "now"}, "spec": spec, "status": {"attached": True}}
        )
    with pytest.raises(SlipwayError, match=r"still has volume of-w1 attached\."):
        drained(serve, cluster, timeout=1)


def serving(*ages, tainted=True):
    """At each look the controller manager's Lease has the next of these ages, in seconds. The last repeats."""
    cluster, now = GuardedNode(refusals=0, cordoned=True), datetime.now(timezone.utc)
    cluster.pods[0]["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
    cluster.node["spec"]["taints"] = [{"key": "node.kubernetes.io/unschedulable"}] * tainted
    ages = itertools.chain(ages, itertools.repeat(ages[-1]))
    cluster.renewals = ((now - timedelta(seconds=age)).isoformat() for age in ages)
    return cluster


@pytest.mark.parametrize(
    ("age", "tainted", "cause"),
    [(20, True, "stopped renewing"), (0, False, "not answered the cordon"), (86400, False, "not answered the cordon")],
)
def test_without_consent_no_serving_pod_goes_while_the_controller_manager_is_away(serve, age, tainted, cause):
    cluster = serving(age, tainted=tainted)
    with pytest.raises(SlipwayError, match=rf"pod n/p \(kube-controller-manager has {cause}.*Bring it back"):
        drained(serve, cluster)
    assert not cluster.removals
    drained(serve, cluster, timeout=1, bypass_budgets=True)
    assert cluster.removals == [("DELETE", "u")]


@pytest.mark.parametrize("ages", [[0], [20, 0], [100, 98], [-100, -102], [86400]], ids=str)
def test_a_drain_goes_on_once_the_controller_manager_is_seen_whatever_its_clock_says(serve, ages):
    cluster = serving(*ages)
    drained(serve, cluster, timeout=30)
    assert cluster.removals == [("POST", "u")]


def test_where_the_lease_is_hidden_the_taint_decides(serve):
    answered, unanswered = serving(0), serving(0, tainted=False)
    answered.renewals = unanswered.renewals = None
    drained(serve, answered, timeout=30)
    with pytest.raises(SlipwayError, match="not answered the cordon"):
        drained(serve, unanswered)
    assert (answered.removals, unanswered.removals) == ([("POST", "u")], [])


def test_a_pod_that_serves_nothing_and_a_repair_do_without_the_controller_manager(serve):
    idle, repaired = serving(20), serving(20)
    idle.pods[0]["status"]["conditions"] = []
    drained(serve, idle, timeout=30)
    drained(serve, repaired, timeout=30, repair=drain.Repair(False, patience=0.2))
    assert idle.removals == repaired.removals == [("POST", "u")]


def test_an_eviction_is_retried_and_bound_to_the_pod(serve):
    cluster = GuardedNode(refusals=1)
    drained(serve, cluster, timeout=30)
    assert cluster.removals == [("POST", "u")] * 2
    assert cluster.node["spec"]["unschedulable"]


@pytest.mark.parametrize("cordoned", [False, True])
def test_a_stuck_drain_names_pod_and_budget_and_undoes_only_its_own_cordon(serve, cordoned):
    cluster = GuardedNode(refusals=99, cordoned=cordoned)
    with pytest.raises(SlipwayError, match=r"pod n/p \(The disruption budget web"):
        drained(serve, cluster)
    assert bool(cluster.node["spec"]["unschedulable"]) == cordoned
    assert ("DELETE", "u") not in cluster.removals


def test_a_drain_that_loses_the_lock_leaves_its_cordon_to_the_new_holder(serve, monkeypatch):
    cluster = GuardedNode(refusals=99)
    monkeypatch.setattr(lock, "RENEW_EVERY", -1)
    with pytest.raises(LockLost):
        drained(serve, lambda *asked: (404, {}) if "/leases/" in asked[1] else cluster(*asked), timeout=30)
    assert cluster.node["spec"]["unschedulable"]


def test_a_budget_is_bypassed_only_when_told_and_after_waiting(serve):
    cluster = GuardedNode(refusals=99)
    drained(serve, cluster, bypass_budgets=True)
    assert (cluster.removals[0], cluster.removals[-1]) == (("POST", "u"), ("DELETE", "u"))


class ReturningPods(GuardedNode):
    """Each evicted pod has a Ready successor on the node. A PDB needs one, and `elsewhere` are on w2."""

    def __init__(self, elsewhere, **spec):
        super().__init__(refusals=0)
        self.pods[0]["spec"].update(tolerations=[{"operator": "Exists"}], **spec)
        self.pods[0]["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
        self.others = [{**self.pods[0], "spec": {"nodeName": "w2"}}] * elsewhere

    def __call__(self, method, path, body):
        if "/poddisruptionbudgets" in path:
            pdb = {"metadata": {"namespace": "n", "name": "web"}, "spec": {"selector": {}}}
            return 200, {"items": [{**pdb, "status": {"desiredHealthy": 1}}]}
        if path.startswith("/api/v1/namespaces/n/pods?"):
            return 200, {"items": self.pods + self.others}
        if path.endswith("/eviction"):
            self.pods[0]["metadata"]["uid"] += "'"
            return 200, {}
        return super().__call__(method, path, body)


def test_a_successor_is_left_only_if_its_pdb_is_met_without_it(serve):
    assert drained(serve, ReturningPods(elsewhere=1), timeout=30) == ["n/p"]
    with pytest.raises(SlipwayError, match="PodDisruptionBudget n/web cannot spare came back"):
        drained(serve, ReturningPods(elsewhere=0), timeout=2)


def test_a_successor_with_a_claim_is_not_erased_with_its_node(serve):
    claim = [{"persistentVolumeClaim": {"claimName": "data"}}]
    assert drained(serve, ReturningPods(1, volumes=claim), timeout=30) == ["n/p"]
    with pytest.raises(SlipwayError, match="Pods with a volume claim, in n, came back"):
        drained(serve, ReturningPods(1, volumes=claim), timeout=2, repair=drain.Repair(False))


def test_a_drain_waits_for_volumes_to_detach(serve):
    cluster = GuardedNode(refusals=0)
    cluster.node["status"]["volumesAttached"] = [{"name": "disk"}]
    with pytest.raises(SlipwayError, match="volume disk attached"):
        drained(serve, cluster)


def test_a_repair_waits_for_nothing_on_a_dead_kubelet_but_a_pod_that_still_serves(serve):
    cluster = GuardedNode(refusals=99)
    cluster.node["status"] = {"conditions": [], "volumesAttached": [{"name": "d"}]}
    drained(serve, cluster, repair=drain.Repair(False))
    assert cluster.removals == [("POST", "u")]
    cluster.pods[0]["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
    with pytest.raises(SlipwayError, match="disruption budget web"):
        drained(serve, cluster, repair=drain.Repair(False))


@pytest.mark.parametrize("leaving", [False, True])
def test_a_node_that_dies_in_its_drain_is_not_waited_for(serve, monkeypatch, leaving):
    monkeypatch.setattr(drain, "_SILENCE", 0)
    cluster = GuardedNode(refusals=0)
    cluster.pods[0]["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    looks = itertools.count()

    def dying(method, path, body):
        if path.startswith("/api/v1/pods") and next(looks):
            cluster.node["status"] = {"conditions": [{"type": "Ready", "status": "Unknown"}]}
        return cluster(method, path, body)

    if leaving:
        drained(serve, dying, timeout=30, repair=drain.Repair(False))
    else:
        with pytest.raises(SlipwayError, match="w1 stopped being Ready"):
            drained(serve, dying, timeout=30)
    assert bool(cluster.node["spec"]["unschedulable"]) == leaving


@pytest.mark.parametrize(
    ("job", "manager", "freed"),
    [("patch", "slipway.kube", True), ("upgrade", "slipway.kube", False), ("patch", "kubectl", False)],
)
def test_a_job_undoes_only_its_own_cordon(serve, job, manager, freed):
    cluster = GuardedNode(refusals=0, cordoned=True)
    cluster.node["metadata"].update(
        annotations={"slipway.kube/cordon": '{"format": 1, "by": "patch by me"}'},
        managedFields=[{"manager": manager, "fieldsV1": {"f:spec": {"f:unschedulable": {}}}}],
    )
    patches = []

    def answer(method, path, body):
        patches.extend([body] * (method == "PATCH"))
        return 200, {"items": [cluster.node]} if "?" in path else cluster.node

    api = connect(serve(answer))
    assert ("slipway.kube/cordon" in nodes.listed(api)[0]["metadata"]["annotations"]) == (manager != "kubectl")
    assert nodes.uncordon(api, "w1", job) == freed
    assert any("spec" in patch for patch in patches) == freed


def test_a_pod_that_stays_through_a_reboot_still_needs_its_budget(serve):
    cluster = GuardedNode(refusals=1)
    cluster.pods[0]["spec"]["volumes"] = [{"emptyDir": {}}]
    drained(serve, cluster, timeout=30, repair=drain.Repair(True))
    assert (len(cluster.removals), len(cluster.pods)) == (2, 1)


@pytest.mark.parametrize(
    ("fields", "for_good"),
    [
        ({}, []),
        ({"expression": "status.health == 'BAD'"}, [False]),
        ({"expression": "status.absent"}, [False]),
        ({"expression": "length(status.absent) > `0`"}, [False]),
        ({"name": "absent"}, [False]),
        ({"expression": "status.health"}, [True]),
        ({"kind": "Cehp"}, [True]),
    ],
)
def test_a_gate_is_open_shut_or_shut_for_good(serve, fields, for_good):
    served = {
        "/apis/a.test/v1": {"resources": [{"kind": "Ceph", "name": "cephs", "namespaced": False}]},
        "/apis/a.test/v1/cephs/c": {"status": {"health": "PRIVATE"}},
    }
    api = connect(serve(lambda method, path, body: (200 if path in served else 404, served.get(path, {}))))
    gate = {"apiVersion": "a.test/v1", "kind": "Ceph", "name": "c", "expression": "status.health != ''", **fields}
    shut = list(gates.shut(api, [gate]))
    assert [each.for_good for each in shut] == for_good
    assert "PRIVATE" not in str(shut)


@pytest.mark.parametrize("stall_at", [None, 20])
def test_a_long_rollout_of_kube_proxy_is_late_only_when_it_stands_still(monkeypatch, stall_at):
    status = {"observedGeneration": 1, "desiredNumberScheduled": 50, "updatedNumberScheduled": 0}
    daemons = {"metadata": {"generation": 1}, "status": status}

    def ticks(timeout, pause):
        for tick in range(timeout):
            reached = min(status["updatedNumberScheduled"] + 1, stall_at or 50)
            status.update(updatedNumberScheduled=reached, numberAvailable=reached)
            yield tick

    monkeypatch.setattr(settle.snapshot, "stored_configuration", lambda api: {"kubernetesVersion": "v1.34.3"})
    monkeypatch.setattr(settle.addons, "kube_proxy_version", lambda api: "1.34.3")
    api = types.SimpleNamespace(find={settle.addons.KUBE_PROXY: daemons}.get, items=lambda path: [])
    with pytest.raises(SlipwayError, match="kube-proxy has not") if stall_at else contextlib.nullcontext():
        settle.await_addons(types.SimpleNamespace(api=api, ticks=ticks), "1.34.3", timeout=3)
    assert status["updatedNumberScheduled"] == (stall_at or 50)


def test_only_the_chosen_pods_budgets_are_bypassed(serve):
    cluster = GuardedNode(refusals=99)
    with pytest.raises(SlipwayError, match="disruption budget web"):
        drained(serve, cluster, bypass_budgets=[{"namespace": "other", "selector": {}}])
    assert ("DELETE", "u") not in cluster.removals


def test_a_job_that_is_awaited_is_neither_evicted_nor_deleted(serve):
    cluster = GuardedNode(refusals=0)
    with pytest.raises(SlipwayError, match="it has not finished"):
        drained(serve, cluster, wait_for_jobs=True, bypass_budgets=True)
    assert (cluster.removals, cluster.node["spec"]["unschedulable"]) == ([], None)


def test_a_webhook_that_refuses_an_eviction_is_waited_for(serve):
    cluster, denials = GuardedNode(refusals=0), [(403, {"message": 'admission webhook "a" denied the request'})] * 2

    def guarded(method, path, body):
        return (
            denials.pop()
            if method == "POST" and denials
            else (200, "ok")
            if path == "/readyz"
            else cluster(method, path, body)
        )

    drained(serve, guarded, timeout=30)
    assert (denials, cluster.pods) == ([], [])


def test_a_proxy_that_makes_no_table_vouches_for_no_node(scripted):
    assert not nodes.all_serve(connect(scripted((200, {"kind": "NodeList", "items": []})).url), besides=[])
