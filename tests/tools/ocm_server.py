"""A stand-in for OCM and its token service, on loopback. It follows Red Hat's clients, not the live service.

If the extract of OCM's OpenAPI description lies beside the checkout, every request and reply is checked against it.
"""

from __future__ import annotations

import base64
import contextlib
import copy
import functools
import json
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

import jsonschema
from loopback import QuietHandler, serving

Json = dict[str, Any]
Reply = tuple[int, Any]

SCHEMA = Path(__file__).resolve().parents[3] / "shared/samples/ocm/clusters_mgmt-autonode.openapi.json"
CLUSTERS = "/api/clusters_mgmt/v1/clusters"
ROLE = "arn:aws:iam::123456789012:role/karpenter"
CLIENT_ID, CLIENT_SECRET = "robot", "s3cret/of+the-robot"
ISSUER = "oidc.test/2abc"
# In place of a reply: the connection is closed.
DROP: Reply = (0, None)


class Call(NamedTuple):
    method: str
    path: str
    query: dict[str, str]
    body: Any


def jwt(**claims: Any) -> str:
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts) + ".c2lnbmVk"


def cluster(name: str = "shop", identifier: str = "2abc", **fields: Any) -> Json:
    sts = {"oidc_endpoint_url": f"https://{ISSUER}", "role_arn": "arn:aws:iam::123456789012:role/installer"}
    return {
        "kind": "Cluster",
        "id": identifier,
        "name": name,
        "external_id": f"external-{identifier}",
        "state": "ready",
        "product": {"id": "rosa"},
        "hypershift": {"enabled": True},
        "version": {"raw_id": "4.22.1"},
        "aws": {"sts": sts},
        **fields,
    }


def error(status: int, reason: str) -> Reply:
    code = f"CLUSTERS-MGMT-{status}"
    return status, {"kind": "Error", "id": status, "code": code, "reason": reason, "operation_id": "op-7"}


class OcmServer:
    def __init__(self) -> None:
        self.url = ""
        self.clusters = [cluster()]
        self.calls: list[Call] = []
        # For each method, replies to give before the real ones. POST is the token service. None is a real one.
        self.script: dict[str, list[Reply | None]] = {"GET": [], "PATCH": [], "POST": []}
        # The states that the next readings of a cluster show.
        self.states: list[str] = []
        self.omit_mode = False
        self.page_size = 100
        self.lifetime = 900
        self.offline_token = jwt(typ="Offline")
        self.access_tokens: dict[str, float] = {}
        self.on_change: Callable[[], object] = lambda: None
        self.violations: list[str] = []

    @property
    def access(self) -> dict[str, str]:
        """The module's options that lead here."""
        return {
            "url": self.url,
            "token_url": f"{self.url}/token",
            "client_id": CLIENT_ID,
            "client_secret": CLIENT_SECRET,
        }

    def bodies(self, method: str) -> list[Any]:
        return [call.body for call in self.calls if call.method == method]

    def issue(self) -> str:
        ends = time.time() + self.lifetime
        token = jwt(typ="Bearer", exp=int(ends), jti=len(self.calls))
        self.access_tokens[token] = ends
        return token

    def answer(self, method: str, target: str, headers: Any, text: str) -> Reply:
        url = urlsplit(target)
        body = dict(parse_qsl(text)) if method == "POST" else json.loads(text or "null")
        self.calls.append(call := Call(method, url.path, dict(parse_qsl(url.query)), body))
        kind = {"POST": "application/x-www-form-urlencoded", "PATCH": "application/json"}.get(method)
        if (headers["Accept"], headers["Content-Type"]) != ("application/json", kind):
            self.violations.append(f"{method} has the wrong Accept or Content-Type")
        reply = self.script[method].pop(0) if self.script[method] else None
        if method == "POST":
            return reply or self._token(body, headers["Authorization"])
        if self.access_tokens.get(str(headers["Authorization"]).removeprefix("Bearer "), 0) < time.time():
            reply = error(401, f"Bad header {headers['Authorization']}")
        reply = reply or (self._list(call.query) if url.path == CLUSTERS else self._one(call))
        if SCHEMA.exists():
            self.violations += _violations(call, reply)
        return reply

    def _token(self, form: dict[str, str], authorization: str | None) -> Reply:
        basic = f"Basic {base64.b64encode(f'{CLIENT_ID}:{CLIENT_SECRET}'.encode()).decode()}"
        service = {"grant_type": "client_credentials", "client_id": CLIENT_ID, "scope": "openid"}
        offline = {"grant_type": "refresh_token", "client_id": "cloud-services", "refresh_token": self.offline_token}
        if (form, authorization) not in ((service, basic), (offline, None)):
            return 400, {"error": "invalid_grant", "error_description": f"Not valid: {form} {authorization}"}
        granted = {"access_token": self.issue(), "token_type": "BEARER", "expires_in": self.lifetime}
        if form == offline:
            granted["refresh_token"] = self.offline_token = jwt(typ="Offline", jti=len(self.calls))
        return 200, granted

    def _list(self, query: dict[str, str]) -> Reply:
        search = r"product\.id = 'rosa' AND \(id = '([\w-]+)' OR name = '\1' OR external_id = '\1'\)"
        if not (match := re.fullmatch(search, query["search"])):
            return error(400, "The search cannot be parsed")
        found = [each for each in self.clusters if match[1] in (each["id"], each["name"], each["external_id"])]
        page, size = int(query["page"]), min(int(query["size"]), self.page_size)
        items = [self._shown(each) for each in found[(page - 1) * size : page * size]]
        return 200, {"items": items, "page": page, "size": len(items), "total": len(found)}

    def _one(self, call: Call) -> Reply:
        found = next((each for each in self.clusters if call.path == f"{CLUSTERS}/{each['id']}"), None)
        if found is None:
            return error(404, "No such cluster")
        if call.method == "GET":
            found["state"] = self.states.pop(0) if self.states else found["state"]
        elif found["state"] != "ready":
            return error(400, "The cluster is not ready")
        elif "auto_node" in call.body and (call.body["auto_node"] != {"mode": "enabled"} or "aws" not in call.body):
            return error(400, "The mode must be enabled, and come with a role")
        else:
            found.setdefault("auto_node", {}).update(call.body.get("auto_node", {}))
            found["aws"].update(call.body["aws"])
            self.on_change()
        return 200, self._shown(found)

    def _shown(self, found: Json) -> Json:
        shown = copy.deepcopy(found)
        if self.omit_mode:
            shown.get("auto_node", {}).pop("mode", None)
        return shown


@functools.cache
def _description() -> Json:
    """Closed, or a misspelt field would pass. Errors stay open: the SDK reads more of them than is described."""
    description = json.loads(SCHEMA.read_text())
    for name, schema in description["components"]["schemas"].items():
        if "properties" in schema and name != "Error":
            schema["additionalProperties"] = False
    return description


def _violations(call: Call, reply: Reply) -> Iterator[str]:
    description = _description()
    operation = description["paths"][CLUSTERS if call.path == CLUSTERS else f"{CLUSTERS}/{{cluster_id}}"][
        call.method.lower()
    ]
    known = {each["name"] for each in operation["parameters"] if each["in"] == "query"}
    yield from (f"{name} is not a parameter" for name in call.query.keys() - known)
    parts = [(operation["requestBody"], call.body)] if call.body is not None else []
    if isinstance(reply[1], dict):
        parts.append((operation["responses"]["200" if reply[0] == 200 else "default"], reply[1]))
    for part, value in parts:
        schema = {**part["content"]["application/json"]["schema"], "components": description["components"]}
        yield from (fault.message for fault in jsonschema.Draft4Validator(schema).iter_errors(value))


@contextlib.contextmanager
def ocm_server() -> Iterator[OcmServer]:
    ocm = OcmServer()

    class Handler(QuietHandler):
        def respond(self) -> None:
            text = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            status, content = ocm.answer(self.command, self.path, self.headers, text)
            if status:
                self.send_response(status)
                if 300 <= status < 400:
                    self.send_header("Location", f"{ocm.url}/elsewhere")
                self.end_headers()
                self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

        do_GET = do_POST = do_PATCH = respond

    try:
        with serving(Handler) as ocm.url:
            yield ocm
    finally:
        if ocm.violations:
            raise AssertionError(f"OCM's description does not allow: {ocm.violations}")
