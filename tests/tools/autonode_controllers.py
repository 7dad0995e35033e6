"""Small stand-ins for the controllers around AutoNode. Each is one pass, which `controlling` repeats."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from api_server import ApiServer, Json

CLASS_API, PLANE_API = "karpenter.hypershift.openshift.io/v1", "controlplane.cluster.x-k8s.io/v1beta2"
CLASSES = f"/apis/{CLASS_API}/openshiftec2nodeclasses"
POOLS = "/apis/karpenter.sh/v1/nodepools"
PLANES = f"/apis/{PLANE_API}/rosacontrolplanes"


@contextlib.contextmanager
def controlling(one_pass: Callable[[], object]) -> Iterator[None]:
    stop = threading.Event()

    def loop() -> None:
        while not stop.wait(0.2):
            one_pass()

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(loop)
        try:
            yield
        finally:
            stop.set()
            running.result()


def install_karpenter(api: ApiServer) -> None:
    """As HyperShift does once AutoNode is enabled."""
    api.define("karpenter.sh/v1", "NodePool", namespaced=False)
    api.define(CLASS_API, "OpenshiftEC2NodeClass", namespaced=False)


def karpenter(api: ApiServer) -> None:
    """A class is Ready unless it selects subnets, of which there are none. A pool is Ready if its class is."""
    ready = {"default"}
    for each in api.items(CLASSES):
        fault = "No subnet matches" if each["spec"].get("subnetSelectorTerms") else ""
        _judge(api, each, "Ready", fault, observedGeneration=each["metadata"]["generation"])
        ready |= set() if fault else {each["metadata"]["name"]}
    for pool in api.items(POOLS):
        generation = pool["metadata"]["generation"]
        if (notes := {"karpenter.sh/nodepool-hash": str(generation)}) != pool["metadata"].get("annotations"):
            api.patch(api.path(pool), {"metadata": {"annotations": notes}})
        fault = "" if pool["spec"]["template"]["spec"]["nodeClassRef"]["name"] in ready else "Its class is not ready"
        _judge(api, pool, "Ready", fault, observedGeneration=generation)


def rosa_controller(api: ApiServer) -> None:
    """OCM refuses a role that is called `foreign`."""
    for plane in api.items(PLANES):
        refused = plane["spec"].get("autoNode", {}).get("roleARN", "").endswith("/foreign")
        _judge(api, plane, "ROSAControlPlaneValid", "The role is in another account" if refused else "")


def _judge(api: ApiServer, subject: Json, kind: str, fault: str, **more: int) -> None:
    verdict = {"status": "False", "reason": "InvalidConfiguration"} if fault else {"status": "True", "reason": "Done"}
    conditions = [
        {"type": kind, "message": fault or "Done", "lastTransitionTime": "2020-01-01T00:00:00Z", **verdict, **more}
    ]
    if subject.get("status", {}).get("conditions") != conditions:
        api.patch(f"{api.path(subject)}/status", {"status": {"conditions": conditions}})
