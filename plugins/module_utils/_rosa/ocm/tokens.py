"""Private to slipway.kube. Gets and renews OCM's access tokens, and keeps every secret out of messages."""

from __future__ import annotations

import base64
import json
import math
import re
import time
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import quote_plus, urlencode

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from .transport import Answer, exchange

RENEW_BEFORE = 60
# Together, 15 seconds.
PAUSES = (1, 2, 4, 8)
_JWT = re.compile(r"[\w-]+\.([\w-]+)\.[\w-]*", re.ASCII)


class Credentials(NamedTuple):
    client_id: str = ""
    client_secret: str = ""
    token: str = ""


def read_credentials(options: Mapping[str, Any], environment: Mapping[str, str]) -> Credentials:
    """The environment fills the gaps. It is not asked beside a given token, which its service account would beat."""
    fallback = {} if options.get("token") else environment
    values = (options.get(name) or fallback.get(f"OCM_{name.upper()}", "") for name in Credentials._fields)
    credentials = Credentials(*(value.strip() for value in values))
    for name, value in credentials._asdict().items():
        # A server would quote it in a spelling of its own, which `hide` does not know.
        if not re.fullmatch(r"[ -~]*", value):
            raise SlipwayError(f"OCM's {name} has a line break or a character outside ASCII within it. Copy it again.")
    if credentials.client_secret and not credentials.client_id:
        raise SlipwayError("client_secret needs its client_id.")
    if not credentials.client_secret and not credentials.token:
        raise SlipwayError(
            "OCM needs client_id with client_secret, or token. "
            "They may also be in the environment, as OCM_CLIENT_ID with OCM_CLIENT_SECRET, or OCM_TOKEN."
        )
    return credentials


class Tokens:
    def __init__(self, url: str, credentials: Credentials) -> None:
        self._url, self._credentials = url, credentials
        self._basic = base64.b64encode(f"{credentials.client_id}:{credentials.client_secret}".encode()).decode()
        self._secrets = {
            credentials.token,
            *((credentials.client_secret, self._basic) if credentials.client_secret else ()),
        }
        self._access, self._refresh, self._ends = "", credentials.token, 0.0
        claims = _claims(credentials.token)
        if not credentials.client_secret and claims and str(claims.get("typ", "bearer")).lower() == "bearer":
            self._access, self._refresh = credentials.token, ""

    @property
    def renewable(self) -> bool:
        return bool(self._credentials.client_secret or self._refresh)

    def access(self) -> str:
        if self.renewable and self._ends - time.time() < RENEW_BEFORE:
            self.renew()
        return self._access

    def renew(self) -> None:
        answer = self._ask()
        for pause in PAUSES:
            if 0 < answer.status < 500:
                break
            time.sleep(pause)
            answer = self._ask()
        access, refresh = (str(answer.body.get(name) or "") for name in ("access_token", "refresh_token"))
        self._secrets |= {access, refresh}
        if not answer.good:
            cause = "".join(f": {answer.body[key]}" for key in ("error", "error_description") if answer.body.get(key))
            advice = " Check the OCM credentials." if answer.status in (400, 401, 403) else ""
            raise SlipwayError(self.hide(f"The token service {self._url} {answer.outcome}{cause}.{advice}"))
        if not re.fullmatch(r"[!-~]+", access) or str(answer.body.get("token_type", "bearer")).lower() != "bearer":
            raise SlipwayError(f"{self._url} gave no bearer token. Check token_url.")
        self._access, self._refresh = access, refresh or self._refresh
        self._ends = min(_seconds(_claims(access).get("exp")), time.time() + _seconds(answer.body.get("expires_in")))

    def hide(self, text: str) -> str:
        """A server may quote what it was sent."""
        for secret in sorted(filter(None, self._secrets), key=len, reverse=True):
            for spelling in (secret, quote_plus(secret), json.dumps(secret)[1:-1], repr(secret)[1:-1]):
                text = text.replace(spelling, "********")
        return re.sub(r"eyJ[\w-]+\.[\w.-]+", "********", text)

    def _ask(self) -> Answer:
        client = self._credentials.client_id
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        if self._credentials.client_secret:
            form = {"grant_type": "client_credentials", "client_id": client, "scope": "openid"}
            headers["Authorization"] = f"Basic {self._basic}"
        else:
            form = {
                "grant_type": "refresh_token",
                "client_id": client or "cloud-services",
                "refresh_token": self._refresh,
            }
        return exchange("POST", self._url, headers, urlencode(form))


def _claims(token: str) -> Json:
    """Unverified, and empty for a token that is not a JWT."""
    match = _JWT.fullmatch(token)
    try:
        claims = json.loads(base64.urlsafe_b64decode(match[1] + "==")) if match else {}
    except ValueError:
        return {}
    return claims if isinstance(claims, dict) else {}


def _seconds(value: Any) -> float:
    return value if isinstance(value, (int, float)) and value > 0 else math.inf
