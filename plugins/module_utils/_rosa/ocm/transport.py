"""Private to slipway.kube. One HTTP exchange with Red Hat's services."""

from __future__ import annotations

import http.client
import json
import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.error import HTTPError

from ansible.module_utils import urls

from ..._base.errors import SlipwayError
from ..._base.json_data import Json

TIMEOUT = 60


class Answer(NamedTuple):
    """`status` is 0 when none came, and `fault` then says why. `body` is empty unless it was a JSON object."""

    status: int
    body: Json
    fault: str = ""

    @property
    def good(self) -> bool:
        return 200 <= self.status < 300

    @property
    def outcome(self) -> str:
        return f"gave {self.status}" if self.status else f"got no answer: {self.fault}"


def checked_url(url: str, name: str) -> str:
    if not re.fullmatch(r"https?://[-\w.]+(:[0-9]{1,5})?(/[-\w.~%/]*)?", url.strip(), re.ASCII):
        # It is not quoted, since it may hold a password.
        raise SlipwayError(f"{name} must be an http or https URL, without credentials or a query.")
    return url.strip().rstrip("/")


def exchange(method: str, url: str, headers: Mapping[str, str], data: str | None = None) -> Answer:
    """Follows no redirect, which would take the credentials elsewhere."""
    try:
        try:
            response = urls.open_url(
                url,
                method=method,
                data=data,
                headers={"Accept": "application/json", **headers},
                http_agent="slipway.kube",
                timeout=TIMEOUT,
                follow_redirects="none",
                use_netrc=False,
            )
        except HTTPError as error:
            response = error
        with response:
            status, content = response.status, response.read()
    except (OSError, http.client.HTTPException, urls.ConnectionError) as error:
        return Answer(0, {}, str(getattr(error, "reason", error)))
    try:
        body = json.loads(content)
    except ValueError:
        body = None
    return Answer(status, body if isinstance(body, dict) else {})
