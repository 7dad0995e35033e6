"""The workloads that people really run, on 1+2 hosts. Run by `make lab-test-long`."""

import contextlib
import json
import threading

import pytest
from lab_checks import leftovers
from lab_client import (
    assert_refused,
    attempt,
    deploy_web,
    eventually,
    inventory,
    kubectl,
    objects,
    play,
    requests_from,
    running_lab,
    sh,
)
from lab_configs import file

pytestmark = pytest.mark.long
DRIVER = "disks.lab.test"
ANYWHERE = [{"operator": "Exists"}]


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with running_lab(control_planes=1, workers=2):
        play("bootstrap", version="1.34.3")
        yield


def apply(*items):
    kubectl("apply", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))


def thing(kind, name, api="v1", metadata=None, **fields):
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **fields}


def pod_spec(script="exec sleep 9999", **spec):
    container = {
        "name": "a",
        "image": "lab.test/web",
        "imagePullPolicy": "IfNotPresent",
        "command": ["sh", "-c", script],
    }
    return {"containers": [container], "terminationGracePeriodSeconds": 0, **spec}


def workload(kind, name, replicas=1, labels=None, **spec):
    template = {"metadata": {"labels": {"app": name, **(labels or {})}}, "spec": pod_spec(**spec)}
    return thing(
        kind,
        name,
        "apps/v1",
        spec={"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template},
    )


def running(app=""):
    pods = objects("pods", f"--selector=app={app}" if app else "--selector=app")
    return {name: pod for name, pod in pods.items() if pod["status"]["phase"] == "Running"}


def drain_w1(mark, **variables):
    """By a change of a file that needs one."""
    configs = [*inventory()["all"]["vars"]["slipway_os_configs"], {"spec": {"files": [file("/etc/mark", mark)]}}]
    rules = [{"path": "/etc/mark", "action": "drain"}]
    return attempt("configure", "--limit=w1", os_configs=configs, disruption_rules=rules, **variables)


@contextlib.contextmanager
def controller(step):
    stop = threading.Event()

    def loop():
        while not stop.wait(1):
            step()

    (thread := threading.Thread(target=loop)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextlib.contextmanager
def without_the_controller_manager():
    sh("cp1", "pkill -STOP -f ^kube-controller-manager")
    try:
        yield
    finally:
        sh("cp1", "pkill -CONT -f ^kube-controller-manager")


def test_no_request_fails_in_a_drain_while_the_controller_manager_is_away():
    deploy_web(4)
    before = set(running("web"))
    with requests_from("cp1") as load:
        with without_the_controller_manager():
            assert_refused(attempt("drain", nodes=["w1"], drain_timeout=15), "Without kube-controller-manager")
            assert set(running("web")) == before
        play("drain", nodes=["w1"])
    assert load[-1].startswith("Failed requests: 0 of"), load
    play("uncordon", nodes=["w1"])
    kubectl("delete", "deployments,pdb", "--all")


def test_pods_that_come_back_or_ask_to_stay_do_not_hold_a_drain_up():
    on_w1 = {"nodeSelector": {"kubernetes.io/hostname": "w1"}}
    scratch = {"volumes": [{"name": "a", "emptyDir": {}}], **on_w1}
    apply(
        workload("Deployment", "tolerant", tolerations=ANYWHERE, **on_w1),
        workload("Deployment", "pinned", nodeName="w1"),
        workload("Deployment", "skipped", labels={"cluster.x-k8s.io/drain": "skip"}, **scratch),
        workload("Deployment", "cache", **scratch),
    )
    eventually(lambda: len(running()) == 4)
    before = set(running())
    assert_refused(drain_w1("1", evict_emptydir_pods="kube-system"), "Pod default/cache-", "emptyDir")
    run = drain_w1("1", evict_emptydir_pods=[{"selector": "app=cache"}], drain_timeout=60)
    assert (run.status, "despite the cordon" in run.output) == (0, True), run
    assert [name.split("-")[0] for name in before & set(running())] == ["skipped"]
    assert_refused(attempt("reboot", nodes=["w1"], evict_emptydir_pods=[{"selector": "app=cache"}]), "default/skipped-")
    kubectl("delete", "deployments", "--all")


def test_successors_do_not_stand_in_for_their_pdb():
    on_w1 = {"nodeSelector": {"kubernetes.io/hostname": "w1"}}
    apply(workload("Deployment", "pair", 2, tolerations=ANYWHERE, **on_w1))
    kubectl("create", "pdb", "pair", "--selector=app=pair", "--min-available=1")
    eventually(lambda: len(running("pair")) == 2)
    assert_refused(drain_w1("pair", drain_timeout=20), "PodDisruptionBudget default/pair cannot spare came back")
    assert leftovers() == []
    # One may stay, once the PDB is met elsewhere.
    on_w2 = {"nodeSelector": {"kubernetes.io/hostname": "w2"}}
    apply(thing("Pod", "third", metadata={"labels": {"app": "pair"}}, spec=pod_spec(**on_w2)))
    eventually(lambda: len(running("pair")) == 3)
    run = drain_w1("pair", drain_timeout=60)
    assert (run.status, "despite the cordon" in run.output) == (0, True), run
    kubectl("delete", "deployment/pair", "pod/third", "pdb/pair")


def test_a_job_is_warned_of_or_waited_for():
    script = "until [ -e /tmp/done ]; do sleep 1; done"
    template = {
        "metadata": {"labels": {"app": "migrate"}},
        "spec": pod_spec(script, nodeName="w1", restartPolicy="Never"),
    }
    apply(thing("Job", "migrate", "batch/v1", spec={"backoffLimit": 0, "template": template}))
    eventually(lambda: running("migrate"))
    assert "fails the Job default/migrate" in play("plan", version="1.34.3", containerd_version="2.1.9").output
    assert_refused(drain_w1("2", wait_for_jobs=True, drain_timeout=3), "it has not finished")
    assert leftovers() == []

    def finish_once_cordoned():
        if objects("nodes")["w1"]["spec"].get("unschedulable"):
            kubectl("exec", "job/migrate", "--", "touch", "/tmp/done", check=False)

    with controller(finish_once_cordoned):
        assert drain_w1("2", wait_for_jobs=True).status == 0
    assert objects("jobs")["migrate"]["status"]["succeeded"] == 1


def test_a_pdb_that_an_operator_opens_on_the_cordon():
    apart = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}
    apply(
        workload(
            "StatefulSet",
            "db",
            2,
            topologySpreadConstraints=[{**apart, "labelSelector": {"matchLabels": {"app": "db"}}}],
        )
    )
    eventually(lambda: len(running("db")) == 2)
    on = {pod["spec"]["nodeName"]: name for name, pod in running("db").items()}
    kubectl("label", "pod", on["w1"], "role=primary")
    kubectl("create", "pdb", "primary", "--selector=role=primary", "--min-available=1")
    uid = running("db")[on["w1"]]["metadata"]["uid"]
    assert_refused(
        drain_w1("3", drain_timeout=5), "until an operator of StatefulSet db acts", "disruption budget primary"
    )
    assert (leftovers(), running("db")[on["w1"]]["metadata"]["uid"]) == ([], uid)

    def promote_on_cordon():
        if objects("nodes")["w1"]["spec"].get("unschedulable"):
            kubectl("label", "pod", on["w2"], "role=primary")
            kubectl("label", "pod", on["w1"], "role-", check=False)

    with controller(promote_on_cordon):
        run = drain_w1("3")
    assert (run.status, running("db")[on["w1"]]["metadata"]["uid"] != uid) == (0, True), run
    kubectl("delete", "statefulset/db", "pdb/primary")


def test_a_stateful_sets_volume_must_detach():
    """Kubernetes' own controller attaches it, through a stand-in for a CSI driver's attacher. Nothing mounts it."""
    size = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    volume = {**size, "capacity": {"storage": "1Mi"}, "csi": {"driver": DRIVER, "volumeHandle": "disk"}}
    prefers_w1 = {
        "weight": 100,
        "preference": {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["w1"]}]},
    }
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [prefers_w1]}}
    apply(
        thing("CSIDriver", DRIVER, "storage.k8s.io/v1", spec={"attachRequired": True}),
        thing("PersistentVolume", "disk", spec=volume),
        thing("PersistentVolumeClaim", "data", spec={**size, "resources": {"requests": {"storage": "1Mi"}}}),
        workload(
            "StatefulSet",
            "store",
            affinity=affinity,
            volumes=[{"name": "a", "persistentVolumeClaim": {"claimName": "data"}}],
        ),
    )
    detaches = threading.Event()

    def attacher():
        for name, attachment in objects("volumeattachments").items():
            path = f"volumeattachment/{name}"
            if "deletionTimestamp" not in attachment["metadata"]:
                kubectl(
                    "patch", path, "--type=merge", '-p={"metadata":{"finalizers":["lab.test/attacher"]}}', check=False
                )
                kubectl(
                    "patch",
                    path,
                    "--type=merge",
                    "--subresource=status",
                    '-p={"status":{"attached":true}}',
                    check=False,
                )
            elif detaches.is_set():
                kubectl("patch", path, "--type=merge", '-p={"metadata":{"finalizers":null}}', check=False)

    def holders():
        return [name for name, node in objects("nodes").items() if node["status"].get("volumesAttached")]

    with controller(attacher):
        eventually(lambda: holders() == ["w1"])
        assert_refused(drain_w1("4", drain_timeout=20), "disk attached")
        detaches.set()
        assert drain_w1("4").status == 0
        eventually(lambda: holders() == ["w2"])
