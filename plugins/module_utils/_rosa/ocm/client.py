"""Private to slipway.kube. The one way to OCM's API: raw JSON, paged, and retried as Red Hat's own client does."""

from __future__ import annotations

import itertools
import json
import os
import random
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from .tokens import Tokens, read_credentials
from .transport import Answer, checked_url, exchange

PAGE_SIZE = 100
PAUSES = (1, 2)
_DEFAULTS = {
    "url": "https://api.openshift.com",
    "token_url": "https://sso.redhat.com/auth/realms/redhat-external/protocol/openid-connect/token",
}


class Ocm:
    def __init__(self, url: str, tokens: Tokens) -> None:
        self._url, self._tokens = url, tokens

    @classmethod
    def from_params(cls, params: Mapping[str, Any]) -> Ocm:
        url, token_url = (
            checked_url(params.get(name) or os.environ.get(f"OCM_{name.upper()}") or default, name)
            for name, default in _DEFAULTS.items()
        )
        return cls(url, Tokens(token_url, read_credentials(params, os.environ)))

    def items(self, path: str, search: str) -> list[Json]:
        found: dict[str, Json] = {}
        for number in itertools.count(1):
            # Without an order, pages may overlap.
            query = urlencode({"search": search, "order": "id asc", "page": number, "size": PAGE_SIZE})
            page, known = self.request("GET", f"{path}?{query}"), len(found)
            items = page.get("items") or []
            found.update({item.get("id"): item for item in items})
            if len(found) == known or (len(found) >= page["total"] if "total" in page else len(items) < PAGE_SIZE):
                break
        return list(found.values())

    def request(self, method: str, path: str, body: Json | None = None) -> Json:
        answer = self._retried(method, path, body)
        if answer.status == 401 and self._tokens.renewable:
            self._tokens.renew()
            answer = self._retried(method, path, body)
        what = f"{method} {self._url}{path.partition('?')[0]}"
        if not answer.good:
            raise SlipwayError(self._tokens.hide(f"{what} {_complaint(answer)}{self._advice(method, answer)}"))
        if method == "GET" and not answer.body:
            raise SlipwayError(f"{what} gave {answer.status}, but nothing that OCM would answer. Check url.")
        return answer.body

    def _retried(self, method: str, path: str, body: Json | None) -> Answer:
        answer = self._send(method, path, body)
        for pause in PAUSES:
            if answer.status not in (429, 503) and not (method == "GET" and _is_in_doubt(answer)):
                break
            time.sleep(pause * random.uniform(0.8, 1.2))
            answer = self._send(method, path, body)
        return answer

    def _send(self, method: str, path: str, body: Json | None) -> Answer:
        headers = {"Authorization": f"Bearer {self._tokens.access()}"}
        if body is None:
            return exchange(method, self._url + path, headers)
        return exchange(method, self._url + path, {**headers, "Content-Type": "application/json"}, json.dumps(body))

    def _advice(self, method: str, answer: Answer) -> str:
        if answer.body.get("code") == "CLUSTERS-MGMT-451":
            return " The account has yet to accept Red Hat's terms."
        if answer.status == 401 and not self._tokens.renewable:
            return " An access token lasts only minutes. Use a service account, or an offline token."
        if method != "GET" and _is_in_doubt(answer):
            return " The change may have been made all the same. Run again to find out."
        return ""


def _is_in_doubt(answer: Answer) -> bool:
    """Whether the server may have acted on the request."""
    return answer.status == 0 or (answer.status >= 500 and answer.status != 503)


def _complaint(answer: Answer) -> str:
    reason, code, operation = (answer.body.get(key) for key in ("reason", "code", "operation_id"))
    marks = ", ".join(filter(None, (code and str(code), operation and f"operation id {operation}")))
    return answer.outcome + (f": {str(reason).rstrip('.')}" if reason else "") + (f" ({marks})." if marks else ".")
