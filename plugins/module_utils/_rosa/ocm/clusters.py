"""Private to slipway.kube. A cluster's AutoNode setting, through OCM."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from urllib.parse import quote

from ..._base.errors import SlipwayError
from ..._base.json_data import Json, field_at
from ..._model.refusals import refused
from .. import autonode
from ..autonode import Inside, Rosa, Setting
from .client import Ocm

CLUSTERS = "/api/clusters_mgmt/v1/clusters"
IAM_PAUSES = (10, 10, 10)
LONGEST_PAUSE = 15
ECHO_TIMEOUT = 30


class OcmCluster:
    def __init__(self, ocm: Ocm, key: str, inside: Inside | None = None) -> None:
        # The key goes into a search expression.
        if not re.fullmatch(r"[\w-]+", key, re.ASCII):
            raise refused(
                "InvalidVariable",
                f"cluster: {key!r} is not a cluster's name or id, which has letters, digits, _ and -.",
            )
        fields = ("id", "name", "external_id")
        either = " OR ".join(f"{field} = '{key}'" for field in fields)
        found = ocm.items(CLUSTERS, f"product.id = 'rosa' AND ({either})")
        exact = [autonode.from_ocm(each) for each in found if key in map(each.get, fields)]
        match = autonode.only_match(key, exact, "Give the id of the one that you mean.")
        if match is None:
            raise refused("InvalidSelection", f"OCM shows this account no ROSA cluster with the name or id {key}.")
        self._ocm, self._path = ocm, f"{CLUSTERS}/{quote(match.id, safe='')}"
        self._inside = inside
        self._read()
        autonode.check_identity(self.cluster, inside)

    def details(self) -> Json:
        return {"via": "ocm", "status": field_at(self._document, "auto_node.status") or {}}

    def await_ready(self, timeout: float) -> None:
        if not self._await(autonode.takes_changes, timeout):
            raise SlipwayError(f"{self.cluster.title} is not ready after {timeout:g} s, but {self.cluster.state}.")

    def write(self, setting: Setting) -> None:
        before = self.cluster.setting
        try:
            self._patch(autonode.ocm_patch(before, setting))
        except SlipwayError as error:
            # OCM had omitted the mode, and Karpenter's API was not seen, or not yet.
            if not (before.role_arn and re.search(r"(?i)already (been )?enabled", str(error))):
                raise
            if setting.role_arn != before.role_arn:
                self._patch(autonode.ocm_patch(setting, setting))

    def _patch(self, patch: Json) -> None:
        for pause in (*IAM_PAUSES, None):
            try:
                self._ocm.request("PATCH", self._path, patch)
                return
            except SlipwayError as error:
                if autonode.IAM_LAG not in str(error):
                    raise
                if pause is None:
                    raise SlipwayError(
                        f"{error} It was tried for {sum(IAM_PAUSES)} s. Check the role and its trust policy."
                    ) from None
                time.sleep(pause)

    def confirm(self, setting: Setting, timeout: float) -> None:
        self._read()
        if not self._await(lambda _cluster: autonode.echoes(self._document, setting), min(timeout, ECHO_TIMEOUT)):
            mode, role = self.cluster.setting
            raise SlipwayError(
                f"{self.cluster.title} still has AutoNode {mode}, with {role or 'no role'}, though OCM took the change."
            )
        self.await_ready(timeout)

    def objection(self) -> str:
        """OCM objects at once, or not at all."""
        return ""

    def _read(self) -> None:
        self._document = self._ocm.request("GET", self._path)
        self.cluster = autonode.from_ocm(self._document, self._inside)

    def _await(self, done: Callable[[Rosa], bool], timeout: float) -> bool:
        deadline, pause = time.monotonic() + timeout, 1
        while not done(self.cluster):
            if (left := deadline - time.monotonic()) <= 0:
                return False
            time.sleep(min(pause, left))
            pause = min(pause * 2, LONGEST_PAUSE)
            self._read()
        return True
