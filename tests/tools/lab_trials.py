"""What the tests of a trial look at and write. It shares no code with the collection."""

from __future__ import annotations

import contextlib
import itertools
import json
import threading
import uuid
from collections.abc import Callable, Iterator

from api_server import definition
from lab_checks import everywhere, node_states
from lab_client import deploy_web, eventually, kubectl, objects, play, requests_from, running_lab

MANIFESTS = "/etc/kubernetes/manifests"
SERVERS = ["cp1", "cp2", "cp3"]
HOSTS = [*SERVERS, "w1", "w2", "w3"]
GATE = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "default", "name": "gate"}
GATES = [{**GATE, "expression": "data.open == 'yes'"}]
_VERSION = (
    "kubectl --kubeconfig=/etc/kubernetes/admin.conf --server=https://127.0.0.1:6443 --tls-server-name=kubernetes "
    "get --raw /version"
)
_MADE = (
    "secret generic {} --from-literal=key=value",
    "serviceaccount {}",
    "role {} --verb=get --resource=pods",
    "rolebinding {0} --role={0} --user=someone",
    "deployment {} --image=lab.test/web --replicas=0",
    "cronjob {} --image=lab.test/web --schedule=@yearly",
    "service clusterip {} --tcp=80",
    "ingress {} --rule=example.com/=web:80",
    "poddisruptionbudget {} --selector=app=none --min-available=1",
    "quota {} --hard=count/replicationcontrollers=9",
    "priorityclass {} --value=1",
)


@contextlib.contextmanager
def cluster_at(version: str) -> Iterator[None]:
    with running_lab(control_planes=3, workers=3):
        play("bootstrap", version=version)
        deploy_web()
        kubectl("create", "configmap", "gate", "--from-literal=open=yes")
        yield


def when_watching(act: Callable[[], object]) -> threading.Thread:
    def wait() -> None:
        eventually(lambda: "watching the trial" in kubectl("get", "events", "-A", check=False), 600)
        act()

    kubectl("delete", "events", "-A", "--all")
    (thread := threading.Thread(target=wait)).start()
    return thread


def everyone(version: str, minor: str) -> list[tuple[str, str]]:
    return [(version, minor)] * len(SERVERS)


def behaviour(servers: list[str]) -> list[tuple[str, str]]:
    """Of each API server: its binary's version, and the minor that it behaves as."""
    answers = map(json.loads, everywhere(_VERSION, servers))
    return [(each["gitVersion"].removeprefix("v"), each.get("emulationMinor", each["minor"])) for each in answers]


def fixed_state(servers: list[str]) -> list[object]:
    """All that a trial must leave as it is."""
    stored = objects("configmaps", "-n", "kube-system")
    return [
        everywhere(f"cat {MANIFESTS}/etcd.yaml /var/lib/kubelet/config.yaml; pgrep -x 'etcd|kubelet'", servers),
        [stored[name]["data"] for name in ("kubeadm-config", "kubelet-config", "kube-proxy", "coredns")],
        # Not their specs: from 1.34 on, the same one is printed without its empty fields.
        [each["metadata"]["generation"] for each in objects("daemonsets,deployments", "-n", "kube-system").values()],
        {name: state.split()[1] for name, state in node_states().items()},
        [each for each in kubectl("api-versions").split() if "lab.test" not in each],
    ]


class Writes:
    """`acknowledged` has the content of each object whose creation the API has confirmed."""

    def __init__(self) -> None:
        self.acknowledged: dict[str, object] = {}

    def of_many_kinds(self, name: str) -> None:
        kubectl("apply", "-f", "-", stdin=json.dumps(definition("lab.test/v1", "Widget")))
        kubectl("wait", "--for=condition=Established", "crd/widgets.lab.test")
        widget = {"apiVersion": "lab.test/v1", "kind": "Widget", "metadata": {"name": name}, "spec": {"size": 3}}
        self._note(kubectl("create", "-f", "-", "-o=json", stdin=json.dumps(widget)))
        for words in _MADE:
            self._note(kubectl("create", *words.format(name).split(), "-o=json"))

    def until(self, stop: threading.Event) -> None:
        prefix = uuid.uuid4().hex[:8]
        for number in itertools.takewhile(lambda _number: not stop.wait(2), itertools.count()):
            self._note(
                kubectl("create", "configmap", f"{prefix}-{number}", "--from-literal=a=b", "-o=json", check=False)
            )

    def _note(self, answer: str) -> None:
        if answer:
            self.acknowledged.update([_content(json.loads(answer))])

    def lost(self) -> list[str]:
        kinds = ",".join({name.partition("/")[0] for name in self.acknowledged})
        found = dict(map(_content, json.loads(kubectl("get", kinds, "-o=json"))["items"]))
        return [name for name, content in self.acknowledged.items() if found.get(name) != content]


def _content(item: dict[str, dict[str, str]]) -> tuple[str, object]:
    kept = [item.get(key) for key in ("spec", "data", "rules", "subjects", "value")]
    return f"{item['kind']}/{item['metadata']['name']}", [item["metadata"]["uid"], *kept]


@contextlib.contextmanager
def under_load(host: str) -> Iterator[Writes]:
    """Fails if a request to the Service does, or if a write that was acknowledged cannot be read afterwards."""
    writes, stop = Writes(), threading.Event()
    (writer := threading.Thread(target=writes.until, args=(stop,))).start()
    try:
        with requests_from(host) as load:
            yield writes
    finally:
        stop.set()
        writer.join()
    print(f"{load[-1]}. {len(writes.acknowledged)} writes.")
    if not load[-1].startswith("Failed requests: 0 of") or not writes.acknowledged or writes.lost():
        raise AssertionError(f"{load}, and of {len(writes.acknowledged)} writes, {writes.lost()} are lost")
