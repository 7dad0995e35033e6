"""Small stand-ins for Karpenter and Cluster API, beside a real API server. They make Nodes, and no machines."""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections.abc import Iterator

from api_server import ApiServer, Json

NODES, KARPENTER = "/api/v1/nodes", "/apis/karpenter.sh/v1"
CLUSTER_API = "cluster.x-k8s.io/v1beta2"
MACHINES = f"/apis/{CLUSTER_API}/namespaces/default/machines"
DEPLOYMENTS, TEMPLATES = f"{MACHINES[:-1]}deployments", "/apis/lab.test/v1/namespaces/default/hosttemplates"
_ROLLS_OUT = ("version", "infrastructureRef")
_NODE_CLASS = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}
_DEPLOYMENT = "cluster.x-k8s.io/deployment-name"


def _condition(kind: str) -> Json:
    return {"type": kind, "status": "True", "reason": kind, "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z"}


class Owners:
    """`image` is the version of Karpenter's next nodes. `most_going` is how many claims were ever ending at once."""

    def __init__(self, api: ApiServer, management: ApiServer) -> None:
        self.api, self.management, self.image, self.most_going = api, management, "", 0
        self.stalled, self._turns_going = False, 0
        self._numbers = itertools.count(1)
        for kind in ("NodePool", "NodeClaim"):
            api.define("karpenter.sh/v1", kind, namespaced=False)
        for kind in ("Cluster", "Machine", "MachineDeployment"):
            management.define(CLUSTER_API, kind)
        management.define("lab.test/v1", "HostTemplate")
        self.turns_to_act, self._turns = 1, 0
        self.template("any")

    def template(self, name: str, image: str = "") -> None:
        """As with a real provider, an `image` decides the kubelet's version, whatever the Machine asks for."""
        spec = {"template": {"spec": {"image": image}}}
        self.management.apply(
            {"apiVersion": "lab.test/v1", "kind": "HostTemplate", "metadata": {"name": name}, "spec": spec}
        )

    def node(self, name: str, version: str, **metadata: Json) -> None:
        status = {"conditions": [_condition("Ready")], "nodeInfo": {"kubeletVersion": f"v{version}"}}
        self.api.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, **metadata}}, status)

    def cluster(self, paused: bool) -> None:
        ready = [_condition("InfrastructureReady"), _condition("ControlPlaneInitialized")]
        document = {
            "apiVersion": CLUSTER_API,
            "kind": "Cluster",
            "metadata": {"name": "lab"},
            "spec": {"paused": paused},
        }
        self.management.apply(document, {"conditions": ready})

    def fail(self, name: str) -> None:
        self.api.patch(
            f"{NODES}/{name}/status", {"status": {"conditions": [{**_condition("Ready"), "status": "Unknown"}]}}
        )

    def node_pool(self, budgets: list[Json]) -> None:
        spec = {
            "template": {"spec": {"nodeClassRef": _NODE_CLASS, "requirements": []}},
            "disruption": {"consolidateAfter": "Never", "budgets": budgets},
        }
        self.api.apply(
            {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "spot"}, "spec": spec}
        )

    def claim(self, version: str, drifted: bool = False) -> str:
        name, labels = f"spot-{next(self._numbers)}", {"karpenter.sh/nodepool": "spot"}
        self.node(name, version, labels=labels)
        claim = {
            "apiVersion": "karpenter.sh/v1",
            "kind": "NodeClaim",
            "metadata": {"name": name, "labels": labels, "finalizers": ["karpenter.sh/termination"]},
            "spec": {"nodeClassRef": _NODE_CLASS, "requirements": []},
        }
        self.api.apply(claim, {"nodeName": name, "conditions": [_condition("Drifted")] * drifted})
        return name

    def deployment(self, version: str, replicas: int, template: str = "any") -> None:
        labels = {_DEPLOYMENT: "md"}
        spec = {
            "clusterName": "lab",
            "replicas": replicas,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": _machine_spec(version, template)},
        }
        self.management.apply(
            {"apiVersion": CLUSTER_API, "kind": "MachineDeployment", "metadata": {"name": "md"}, "spec": spec}
        )

    def _machine(self, spec: Json) -> None:
        template = self.management.get(f"{TEMPLATES}/{spec['infrastructureRef']['name']}")
        version = template["spec"]["template"]["spec"]["image"] or spec["version"][1:]
        name = f"md-{next(self._numbers)}"
        marks = {"machine": name, "cluster-namespace": "default", "owner-kind": "MachineSet", "owner-name": "md-1"}
        marks["cluster-name"] = "lab"
        self.node(name, version, annotations={f"cluster.x-k8s.io/{key}": value for key, value in marks.items()})
        owner = {"apiVersion": CLUSTER_API, "kind": "MachineSet", "name": "md-1", "uid": "1", "controller": True}
        labels = {_DEPLOYMENT: "md", "cluster.x-k8s.io/cluster-name": "lab"}
        metadata = {
            "name": name,
            "labels": labels,
            "finalizers": ["machine.cluster.x-k8s.io"],
            "ownerReferences": [owner],
        }
        machine = {"apiVersion": CLUSTER_API, "kind": "Machine", "metadata": metadata, "spec": spec}
        self.management.apply(machine, {"nodeRef": {"name": name}})

    def _end(self, api: ApiServer, subject: Json) -> None:
        self.api.delete(f"{NODES}/{subject['metadata']['name']}")
        api.patch(api.path(subject), {"metadata": {"finalizers": None}})

    def _reconcile(self) -> None:
        going = [each for each in self.api.items(f"{KARPENTER}/nodeclaims") if "deletionTimestamp" in each["metadata"]]
        self.most_going = max(self.most_going, len(going))
        # Not at once, or a claim could end before the next of its batch has begun to.
        self._turns_going = self._turns_going + 1 if going else 0
        for claim in going[:1] if self._turns_going > 3 and not self.stalled else ():
            self.claim(self.image)
            self._end(self.api, claim)
        self._turns += 1
        for deployment in () if self._turns % self.turns_to_act else self.management.items(DEPLOYMENTS):
            spec, machines = deployment["spec"]["template"]["spec"], self.management.items(MACHINES)
            old = [each for each in machines if any(each["spec"][key] != spec[key] for key in _ROLLS_OUT)]
            old = [] if deployment["spec"].get("paused") else old
            if ending := [each for each in machines if "deletionTimestamp" in each["metadata"]]:
                # The MachineSet makes the next as soon as there is room.
                self._end(self.management, ending[0])
                if len(old) > 1:
                    self._machine(spec)
            elif len(machines) < deployment["spec"]["replicas"] + bool(old):
                self._machine(spec)
            elif old:
                self.management.delete(self.management.path(old[0]))

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        done = threading.Event()

        def loop() -> None:
            while not done.wait(0.3):
                self._reconcile()

        (thread := threading.Thread(target=loop)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()


def _machine_spec(version: str, template: str) -> Json:
    return {
        "clusterName": "lab",
        "version": f"v{version}",
        "bootstrap": {"dataSecretName": "none"},
        "infrastructureRef": {"apiGroup": "lab.test", "kind": "HostTemplate", "name": template},
    }
