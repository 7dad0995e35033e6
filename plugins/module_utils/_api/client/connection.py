"""Private to slipway.kube. The one way to a cluster's API: raw JSON, paged, with failover between servers."""

from __future__ import annotations

import contextlib
import json
import re
import ssl
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

from ..._base.errors import SlipwayError
from . import kubeconfig, proxies, tunnel
from .kubeconfig import Access

try:
    import urllib3
    from urllib3._collections import HTTPHeaderDict  # Public only from urllib3 2.
except ImportError:
    HAS_URLLIB3 = False
else:
    HAS_URLLIB3 = True

CONNECTION_OPTIONS: dict[str, dict[str, Any]] = {"kubeconfig": {"type": "raw"}, "context": {"type": "str"}}
# etcd counts all the keys that remain for each page, so a long list is read in larger ones.
_FIRST_PAGE, _LARGEST_PAGE = 500, 2000
_RETRIED = (429, 500, 502, 503, 504)
_LONGEST_REST = 10
_TABLE = "application/json;as=Table;v=v1;g=meta.k8s.io, application/json"


class ApiError(SlipwayError):
    """`status` is the HTTP status, or 0 when no server answered. `body` is the server's Status object.

    `rest` is how many seconds a 429 asked us to stay away.
    """

    def __init__(self, message: str, status: int = 0, body: Mapping[str, Any] | None = None, rest: float = 0) -> None:
        super().__init__(message)
        self.status = status
        self.body = body or {}
        self.rest = rest


@contextlib.contextmanager
def ignoring(*statuses: int) -> Iterator[None]:
    """Like `contextlib.suppress`, for the ApiErrors with these statuses."""
    try:
        yield
    except ApiError as error:
        if error.status not in statuses:
            raise


class Connection:
    """`patience` is how many seconds a request is retried while no server gives a lasting answer."""

    def __init__(self, servers: Sequence[str], access: Access, patience: float = 5, timeout: float = 30) -> None:
        if not HAS_URLLIB3:
            raise SlipwayError("Reaching a cluster needs this Python package on the controller: pip install urllib3")
        # A login in a URL is never sent, and messages name the server.
        self.servers = list(dict.fromkeys(re.sub(r"^(https?://).*@", r"\1", server).rstrip("/") for server in servers))
        self.access = access
        self.patience = patience
        options: dict[str, Any] = {
            "ssl_context": access.tls,
            "server_hostname": access.server_name,
            "retries": False,
            "maxsize": 16,
            "timeout": urllib3.Timeout(connect=3, read=timeout),
        }
        if access.tls.verify_mode == ssl.CERT_NONE:
            options["cert_reqs"] = "CERT_NONE"
        proxy_of = {server: access.proxy_for(server) for server in self.servers if tunnel.SCHEME not in server}
        pools = {proxy: proxies.pool(proxy, options) for proxy in set(proxy_of.values())}
        self._pools = {server: pools[proxy] for server, proxy in proxy_of.items()}
        self._tunnels = {server: tunnel.pool(argv, options) for server, argv in (access.tunnels or {}).items()}

    @classmethod
    def from_params(cls, params: Mapping[str, Any]) -> Connection:
        server, access = kubeconfig.load(params.get("kubeconfig"), params.get("context"))
        return cls([server], access)

    def direct(self, server: str) -> Connection:
        """One API server, asked once. Every API server's certificate holds the name `kubernetes`."""
        return Connection([server], self.access._replace(server_name="kubernetes"), patience=0, timeout=5)

    def get(self, path: str) -> dict[str, Any]:
        return self.request("GET", path)

    def text(self, path: str) -> str:
        """Such as a pod's log. Empty if the server refuses."""
        response = self._exchange(self.servers[0], "GET", path, None, "application/json")[0]
        return response.data.decode(errors="replace") if response.status == 200 else ""

    def texts(self, path: str) -> Iterator[str]:
        """From each server that answers, of those that are reached as the best one is."""
        for server in self.servers:
            if (server in self._tunnels) == (self.servers[0] in self._tunnels):
                with contextlib.suppress(ApiError):
                    yield self._exchange(server, "GET", path, None, "text/plain")[0].data.decode(errors="replace")

    def find(self, path: str) -> dict[str, Any] | None:
        with ignoring(404):
            return self.get(path)
        return None

    def items(self, path: str, **query: str) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = []
        token, restarts = "", 0
        while True:
            size = min(max(_FIRST_PAGE, len(found) // 4), _LARGEST_PAGE)
            try:
                page = self.get(f"{path}?{urlencode({**query, 'limit': size, 'continue': token})}")
            except ApiError as error:
                if error.status != 410 or restarts == 3:
                    raise
                found, token, restarts = [], "", restarts + 1
                continue
            for item in page.get("items") or []:
                item.get("metadata", {}).pop("managedFields", None)
                found.append(item)
            token = page.get("metadata", {}).get("continue")
            if not token:
                return found

    def table(self, path: str) -> list[dict[str, str]] | None:
        """What `kubectl get` would print, by column. None from a proxy that gives only whole objects."""
        answer = self.request("GET", f"{path}?includeObject=None", media_type=_TABLE)
        if answer.get("kind") != "Table":
            return None
        columns = [column["name"] for column in answer["columnDefinitions"]]
        return [dict(zip(columns, row["cells"])) for row in answer["rows"] or ()]

    def patch(self, path: str, changes: Mapping[str, Any]) -> dict[str, Any]:
        return self.request("PATCH", path, changes, "application/merge-patch+json")

    def patch_by_steps(self, path: str, steps: Any) -> dict[str, Any]:
        return self.request("PATCH", path, steps, "application/json-patch+json")

    def apply(self, path: str, document: Mapping[str, Any], dry_run: bool = False) -> dict[str, Any]:
        query = "fieldManager=slipway.kube&force=true&fieldValidation=Strict" + "&dryRun=All" * dry_run
        return self.request("PATCH", f"{path}?{query}", document, "application/apply-patch+yaml")

    def delete(self, path: str) -> bool:
        """Whether there was something to delete."""
        with ignoring(404):
            self.request("DELETE", path)
            return True
        return False

    def request(
        self, method: str, path: str, body: Mapping[str, Any] | None = None, media_type: str = "application/json"
    ) -> dict[str, Any]:
        deadline = time.monotonic() + self.patience
        pause = 0.1
        ready: set[str] = set()
        errors: dict[str, ApiError] = {}
        resting_until: dict[str, float] = {}
        while True:
            for server in self.servers:
                if time.monotonic() < resting_until.get(server, 0):
                    continue
                try:
                    answer = self._send(server, method, path, body, media_type)
                except ApiError as error:
                    if error.status == 403:
                        # A server that has just started forbids everything, until it has read the roles.
                        if server in ready:
                            raise
                        ready.update([server] if self._is_ready(server) else [])
                    # A budget's refusal is a 429 too, and the drain decides how long to wait for that.
                    elif error.status and (error.status not in _RETRIED or path.endswith("/eviction")):
                        raise
                    errors[server] = error
                    # Leaves time for another try: a server that stops asks for 5 s, and may be one behind a balancer.
                    resting_until[server] = time.monotonic() + min(error.rest, _LONGEST_REST, self.patience / 2)
                else:
                    self._prefer(server)
                    return answer
            if time.monotonic() + pause >= deadline:
                last = max(errors.values(), key=lambda error: error.status)
                raise ApiError(" ".join(map(str, errors.values())), last.status, last.body)
            time.sleep(pause)
            pause = min(pause * 2, 1)

    def _prefer(self, server: str) -> None:
        """Next come those that are reached the same way."""
        relayed = server in self._tunnels
        self.servers = sorted(self.servers, key=lambda other: (other != server, (other in self._tunnels) != relayed))

    def _is_ready(self, server: str) -> bool:
        try:
            self._send(server, "GET", "/readyz", None, "application/json")
        except ApiError as error:
            return error.status == 200
        return True

    def _send(
        self, server: str, method: str, path: str, body: Mapping[str, Any] | None, media_type: str
    ) -> dict[str, Any]:
        response, authorization = self._exchange(server, method, path, body, media_type)
        if response.status == 401 and self.access.login.forget():
            response, authorization = self._exchange(server, method, path, body, media_type)
        try:
            answer = json.loads(response.data)
        except ValueError:
            answer = None
        if response.status < 300 and isinstance(answer, dict):
            return answer
        status = answer if isinstance(answer, dict) else {}
        reason = status.get("message") or "the answer is not a Kubernetes object"
        if authorization:
            # A proxy in front of the API may quote what it was sent.
            reason = re.sub(rf"(?<![\w-]){re.escape(authorization.split()[-1])}(?![\w-])", "********", str(reason))
        message = f"{method} {server}{path.partition('?')[0]} gave {response.status}: {reason}."
        # Kubernetes gives whole seconds, never a date.
        rest = response.headers.get("Retry-After", "") if response.status == 429 else ""
        raise ApiError(message, response.status, status, float(rest) if rest.isdecimal() else 0)

    def _exchange(
        self, server: str, method: str, path: str, body: Mapping[str, Any] | None, media_type: str
    ) -> tuple[urllib3.BaseHTTPResponse, str]:
        """With the credentials that were sent."""
        accepted = media_type if media_type == _TABLE else "application/json"
        fixed = {"Accept": accepted, "Content-Type": media_type, "User-Agent": "slipway.kube"}
        headers = HTTPHeaderDict([*fixed.items(), *self.access.impersonation])
        if authorization := self.access.login.authorization():
            headers["Authorization"] = authorization
        pool, url = (self._tunnels[server], path) if server in self._tunnels else (self._pools[server], server + path)
        try:
            return pool.request(
                method, url, body=None if body is None else json.dumps(body), headers=headers
            ), authorization
        except urllib3.exceptions.HTTPError as error:
            raise ApiError(f"{server} did not answer: {error.__cause__ or error.__context__ or error}.") from error
