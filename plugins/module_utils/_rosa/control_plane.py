"""Private to slipway.kube. A cluster's AutoNode setting, through Cluster API's ROSAControlPlane."""

from __future__ import annotations

from collections.abc import Iterator
from urllib.parse import quote

from .._api.client.connection import ApiError, Connection, ignoring
from .._base.errors import SlipwayError
from .._base.json_data import Json
from .._model.refusals import refused
from .._system.waiting import Hopeless
from . import autonode
from .autonode import Setting
from .waiting import await_cluster

_ROOT = "/apis/controlplane.cluster.x-k8s.io/v1beta2"
_VALID = "ROSAControlPlaneValid"
# How long the controller gets to withdraw an objection that is old, or that blames IAM.
VERDICT_TIMEOUT = 120


def named(api: Connection, name: str) -> Json:
    """By NAME in the namespace `default`, or by NAMESPACE/NAME."""
    namespace, _slash, name = name.rpartition("/")
    plane = api.find(_path(namespace or "default", name)) if name else None
    if plane is None:
        raise refused(
            "InvalidSelection",
            f"{api.servers[0]} has no ROSAControlPlane {namespace or 'default'}/{name}. "
            "Give control_plane as NAMESPACE/NAME, and the kubeconfig of Cluster API's management cluster.",
        )
    return plane


def managing(api: Connection, key: str) -> Json | None:
    """The one for the cluster with this name or id in OCM. None if Cluster API does not manage it."""
    planes = {}
    with ignoring(404):
        planes = {autonode.from_control_plane(each): each for each in api.items(f"{_ROOT}/rosacontrolplanes")}
    found = [cluster for cluster in planes if key in (cluster.id, cluster.name)]
    match = autonode.only_match(key, found, "Give control_plane as NAMESPACE/NAME.")
    return None if match is None else planes[match]


class ControlPlane:
    """Its controller tells OCM. `settle` is how many seconds that gets to object."""

    def __init__(self, api: Connection, plane: Json, settle: float) -> None:
        self._api, self._settle = api, settle
        self._path = _path(plane["metadata"]["namespace"], plane["metadata"]["name"])
        self._take(plane)

    def details(self) -> Json:
        return {"via": "cluster_api", "condition": self._valid}

    def await_ready(self, timeout: float) -> None:
        def faults() -> Iterator[str]:
            self._take(self._api.get(self._path))
            try:
                ready = autonode.takes_changes(self.cluster)
            except SlipwayError as error:
                raise Hopeless(str(error)) from None
            if not ready:
                if self.objection():
                    raise Hopeless(self.objection())
                yield f"It is {self.cluster.state}."

        await_cluster(faults, timeout, f"{self.cluster.title} is not ready")

    def write(self, setting: Setting) -> None:
        patch = autonode.control_plane_patch(self.cluster.setting, setting)
        try:
            # An older definition would otherwise drop the field, and report success.
            self._take(self._api.patch(f"{self._path}?fieldManager=slipway.kube&fieldValidation=Strict", patch))
        except ApiError as error:
            if 'unknown field "spec.autoNode"' not in str(error):
                raise
            raise refused(
                "AutoNodeImpossible",
                f"{self.cluster.title} has no field autoNode. Upgrade Cluster API's AWS provider to 2.9.2 or later.",
            ) from None

    def confirm(self, setting: Setting, timeout: float) -> None:
        """The condition names no generation, so only time tells that it judges this change."""
        earlier = self._valid

        def faults() -> Iterator[str]:
            self._take(self._api.get(self._path))
            if self.cluster.setting != setting:
                raise Hopeless(f"Something has undone the change to {self.cluster.title}. Change it at its source.")
            if objection := self.objection():
                if self._valid != earlier and autonode.IAM_LAG not in objection:
                    raise Hopeless(objection)
                yield objection
            elif self._valid.get("status") != "True":
                yield f"{_VALID} is not True. Check that Cluster API's AWS provider is running."

        await_cluster(faults, min(timeout, VERDICT_TIMEOUT), "Cluster API has not accepted the change", self._settle)

    def objection(self) -> str:
        return (
            f"{self.cluster.title}: {autonode.in_words(self._valid)}." if self._valid.get("status") == "False" else ""
        )

    def _take(self, plane: Json) -> None:
        self.cluster, self._valid = autonode.from_control_plane(plane), autonode.condition(plane, _VALID)


def _path(namespace: str, name: str) -> str:
    return f"{_ROOT}/namespaces/{quote(namespace, safe='')}/rosacontrolplanes/{quote(name, safe='')}"
