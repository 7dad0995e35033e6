"""Private to slipway.kube. Reconciles the user's node classes and NodePools in a cluster with AutoNode."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from urllib.parse import quote

from .._api.client.connection import ApiError, Connection
from .._api.manifests import object_path
from .._base.errors import SlipwayError
from .._base.json_data import Json, field_at
from .._model.refusals import refused
from . import objects
from .objects import GROUPS, NODE_CLASS, NODE_POOL, title
from .schema import foreseen_problems
from .waiting import await_cluster


class Pools:
    def __init__(self, api: Connection, documents: Sequence[Json], warn: Callable[[str], None]) -> None:
        self._api, self._documents, self._warn = api, documents, warn
        # For each kind that is served, the path of its collection in each version, the preferred one first.
        self._served: dict[str, dict[str, str]] = {}

    def changes(self) -> list[tuple[Json, Json, Json]]:
        """Each document that differs, with the object before and after. Writes nothing, and refuses all that it can."""
        self._discover()
        classes = self._api.items(next(iter(self._served[NODE_CLASS].values()))) if NODE_CLASS in self._served else []
        problems = list(objects.problems_together(self._documents, [each["metadata"]["name"] for each in classes]))
        found: list[tuple[Json, Json, Json]] = []
        for document in self._documents:
            if document["kind"] not in self._served:
                problems += foreseen_problems(document)
                found.append((document, {}, objects.wished(document)))
                continue
            live = self._api.find(self._path(document))
            if field_at(live, "metadata.deletionTimestamp"):
                problems.append(f"{title(document)} is being deleted. Run again once it is gone.")
                continue
            try:
                # The server fills in its defaults and keeps others' fields, so only it can tell what would differ.
                after = objects.wished(self._apply(document, dry_run=True))
            except SlipwayError as error:
                if error.code:
                    raise
                problems.append(str(error))
                continue
            if after != (before := objects.wished(live) if live else {}):
                found.append((document, before, after))
        if problems:
            raise refused("InvalidInput", "\n".join(problems))
        return found

    def reconcile(self, timeout: float, check_mode: bool, result: Json) -> None:
        """Fills `result` as it goes, so that a failure still reports what was written."""
        if not check_mode:
            await_cluster(
                self._missing_kinds, timeout, "Karpenter's API has not appeared in slipway_kubeconfig's cluster"
            )
        changes = self.changes()
        for document in self._documents:
            if document["kind"] not in self._served:
                self._warn(f"The cluster has no {document['kind']} API yet, so it has not checked those manifests.")
            elif (version := self._version(document)) != document["apiVersion"]:
                self._warn(
                    f"The cluster does not serve {document['apiVersion']}, so {title(document)} goes as {version}."
                )
        result.update(objects=[], diff=[])
        # A pool that is moved to a broken class would stop making nodes.
        for kind in (NODE_CLASS, NODE_POOL):
            for document, before, after in changes:
                if document["kind"] == kind:
                    if not check_mode:
                        self._apply(document)
                    name = title(document)
                    result["changed"] = True
                    result["objects"].append(name)
                    result["diff"].append(
                        {"before_header": name, "after_header": name, "before": before, "after": after}
                    )
            if not check_mode:
                self._await_ready(objects.of_kind(self._documents, kind), timeout)

    def _await_ready(self, documents: Sequence[Json], timeout: float) -> None:
        seen: dict[str, Json] = {}

        def faults() -> Iterator[str]:
            for document in documents:
                live = seen[title(document)] = self._api.get(self._path(document))
                if why := objects.why_not_ready(live):
                    yield f"{title(document)}: {why}."

        await_cluster(faults, timeout, "These are not Ready")
        for warning in filter(None, map(objects.skew_warning, seen.values())):
            self._warn(warning)

    def _discover(self) -> None:
        groups = {group["name"]: group for group in self._api.get("/apis")["groups"]}
        self._served = {}
        for kind, group in GROUPS.items():
            for version in groups.get(group, {}).get("versions", []):
                if path := object_path(self._api, version["groupVersion"], kind, None, ""):
                    self._served.setdefault(kind, {})[version["groupVersion"]] = path.rstrip("/")

    def _missing_kinds(self) -> list[str]:
        self._discover()
        needed = {NODE_POOL, *(document["kind"] for document in self._documents)}
        return [f"It does not serve {kind} in {GROUPS[kind]}." for kind in sorted(needed - set(self._served))]

    def _version(self, document: Json) -> str:
        """The node class moved from v1beta1 to v1, and a cluster may have either."""
        versions = self._served[document["kind"]]
        return document["apiVersion"] if document["apiVersion"] in versions else next(iter(versions))

    def _path(self, document: Json) -> str:
        collection = self._served[document["kind"]][self._version(document)]
        return f"{collection}/{quote(document['metadata']['name'], safe='')}"

    def _apply(self, document: Json, dry_run: bool = False) -> Json:
        body = {**objects.wished(document), "apiVersion": self._version(document)}
        try:
            return self._api.apply(self._path(document), body, dry_run)
        except ApiError as error:
            words = f"{title(document)} was not accepted: {error.body.get('message') or error}"
            lacks_access = error.status in (0, 401, 403)
            raise (refused("ApiUnreadable", words) if lacks_access and dry_run else SlipwayError(words)) from None
