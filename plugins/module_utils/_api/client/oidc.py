"""Private to slipway.kube. A kubeconfig's `auth-provider: oidc`, whose refresh token may be good for one use only."""

from __future__ import annotations

import base64
import contextlib
import json
import os
import ssl
import stat
import time
from collections.abc import Iterator, Mapping
from urllib.parse import quote_plus, urlencode

from ..._base.errors import SlipwayError
from ..._base.json_data import Json
from ..._system.files import write_atomically
from . import kubeconfig_files, proxies
from .kubeconfig_files import Entry
from .login import Login, basic, bearer

# As kubectl, so that no token expires on its way.
_MARGIN = 10
_LOCK_SECONDS = 30


class Oidc(Login):
    def __init__(self, user: Entry) -> None:
        self._config = user.part("auth-provider").part("config")

    def authorization(self) -> str:
        if not _is_valid(self._config.text("id-token")):
            self._refresh()
        return bearer(self._config.text("id-token"))

    def _refresh(self) -> None:
        import yaml

        path = os.path.realpath(self._config.file)
        if not self._config.file or not all(os.access(each, os.W_OK) for each in (path, os.path.dirname(path))):
            raise self._config.fault(
                "its OIDC id-token has expired, and new tokens could not be saved. Give a file that can be written."
            )
        with _locked(self._config.file):
            # Another process may have been first.
            content = kubeconfig_files.content_of(path)
            (merged := kubeconfig_files.Merged("")).add(content, self._config.file)
            self._config = merged.entries["user", self._config.name].part("auth-provider").part("config")
            if not _is_valid(self._config.text("id-token")):
                self._config.fields.update(_new_tokens(self._config))
                found = os.stat(path)
                owner = (found.st_uid, found.st_gid) if os.geteuid() == 0 else None
                write_atomically(path, yaml.safe_dump(content).encode(), stat.S_IMODE(found.st_mode), owner)


def _is_valid(token: str) -> bool:
    try:
        return bool(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["exp"] > time.time() + _MARGIN)
    except (ValueError, LookupError, TypeError):
        return False


@contextlib.contextmanager
def _locked(file: str) -> Iterator[None]:
    """kubectl's own lock."""
    lock, deadline = f"{file}.lock", time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            os.close(os.open(lock, os.O_CREAT | os.O_EXCL, 0))
            break
        except OSError as error:
            if not isinstance(error, FileExistsError) or time.monotonic() > deadline:
                raise SlipwayError(f"{lock}: {error.strerror}. If no kubectl runs, delete that file.") from None
            time.sleep(0.1)
    try:
        yield
    finally:
        os.unlink(lock)


def _new_tokens(config: Entry) -> dict[str, str]:
    issuer, client, secret, old = map(config.text, ("idp-issuer-url", "client-id", "client-secret", "refresh-token"))
    if not (issuer and client and old):
        raise config.fault("its OIDC id-token has expired. Log in again.")
    discovered = _ask(config, f"{issuer.rstrip('/')}/.well-known/openid-configuration")
    url, form = str(discovered.get("token_endpoint")), {"grant_type": "refresh_token", "refresh_token": old}
    answer = _ask(config, url, form, {"Authorization": basic(quote_plus(client), quote_plus(secret))})
    if "error" in answer:
        # Some providers take the client only in the form.
        answer = _ask(config, url, {**form, "client_id": client, **({"client_secret": secret} if secret else {})})
    if not answer.get("id_token"):
        raise config.fault(f"{issuer} gave no new id-token ({str(answer.get('error'))[:40]}). Log in again.")
    return {"id-token": answer["id_token"], "refresh-token": answer.get("refresh_token") or old}


def _ask(
    config: Entry, url: str, form: Mapping[str, str] | None = None, login: Mapping[str, str] | None = None
) -> Json:
    import urllib3

    headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json", **(login or {})}
    try:
        tls = ssl.create_default_context(cadata=config.pem("idp-certificate-authority") or None)
        pool = proxies.pool(proxies.from_environment(url), {"ssl_context": tls, "retries": False, "timeout": 10})
        return dict(
            json.loads(
                pool.request("POST" if form else "GET", url, body=form and urlencode(form), headers=headers).data
            )
        )
    except (urllib3.exceptions.HTTPError, ssl.SSLError, ValueError, TypeError) as error:
        raise config.fault(f"its OIDC id-token has expired, and {url} gave no answer in JSON: {error}.") from None
