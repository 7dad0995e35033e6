"""Private to slipway.kube. Gets credentials from the program that a kubeconfig's `exec` names."""

from __future__ import annotations

import base64
import json
import os
import ssl
import subprocess
import threading
import time

from ..._base.durations import parse_time
from ..._base.json_data import Json
from ..._system.tls import load_pair
from .kubeconfig_files import Entry
from .login import Login, bearer

_GROUP = "client.authentication.k8s.io"
# Time for a login in a browser.
_TIMEOUT = 300


class ExecPlugin(Login):
    def __init__(self, plugin: Entry, cluster: Entry, tls: ssl.SSLContext) -> None:
        self._plugin, self._cluster, self._tls = plugin, cluster, tls
        self._version = plugin.text("apiVersion")
        if self._version not in (f"{_GROUP}/v1", f"{_GROUP}/v1beta1") or not plugin.text("command"):
            raise plugin.fault(f"exec needs a command, and the apiVersion {_GROUP}/v1 or {_GROUP}/v1beta1.")
        if plugin.text("interactiveMode") == "Always":
            raise plugin.fault("its exec plugin needs a terminal, and a job has none. Use one that can do without.")
        self._header, self._expiry, self._running = "", 0.0, threading.Lock()

    def authorization(self) -> str:
        with self._running:
            if time.time() >= self._expiry:
                self._accept(self._run())
            return self._header

    def forget(self) -> bool:
        self._expiry = 0
        return True

    def _run(self) -> str:
        plugin, command = self._plugin, self._plugin.text("command")
        argv = [plugin.path("command") if os.sep in command else command, *plugin.texts("args")]
        try:
            done = subprocess.run(
                argv, input=b"", capture_output=True, env=self._environment(), timeout=_TIMEOUT, check=False
            )
        except OSError as error:
            hint = plugin.text("installHint")
            raise plugin.fault(f"its exec plugin {command} cannot be run: {error.strerror}. {hint}".strip()) from None
        except subprocess.TimeoutExpired as error:
            raise plugin.fault(f"its exec plugin {command} took over {_TIMEOUT} s. {_end(error.stderr)}") from None
        # What it printed to its standard output may be a token.
        if done.returncode:
            raise plugin.fault(f"its exec plugin {command} failed with status {done.returncode}. {_end(done.stderr)}")
        if not done.stdout.strip():
            raise plugin.fault(f"its exec plugin {command} printed no ExecCredential. {_end(done.stderr)}")
        return done.stdout.decode(errors="replace")

    def _environment(self) -> dict[str, str]:
        listed = self._plugin.fields.get("env") or []
        if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
            raise self._plugin.fault("env must be a list of names and values.")
        own = {each.text("name"): each.text("value") for each in (self._plugin._replace(fields=one) for one in listed)}
        spec = {"interactive": False, **({"cluster": self._info()} if self._plugin.flag("provideClusterInfo") else {})}
        request = {"kind": "ExecCredential", "apiVersion": self._version, "spec": spec}
        return {**os.environ, **own, "KUBERNETES_EXEC_INFO": json.dumps(request)}

    def _info(self) -> Json:
        fields = self._cluster.fields
        extensions = (each for each in fields.get("extensions") or () if isinstance(each, dict))
        shared = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression")
        info = {
            **{key: fields.get(key) for key in shared},
            "certificate-authority-data": base64.b64encode(
                self._cluster.pem("certificate-authority").encode()
            ).decode(),
            "config": next(
                (each.get("extension") for each in extensions if each.get("name") == f"{_GROUP}/exec"), None
            ),
        }
        return {key: value for key, value in info.items() if value or key == "config"}

    def _accept(self, output: str) -> None:
        try:
            answer = json.loads(output)
            status, version = self._plugin._replace(fields=dict(answer["status"])), answer["apiVersion"]
        except (ValueError, KeyError, TypeError):
            raise self._plugin.fault("its exec plugin printed no ExecCredential in JSON.") from None
        token, certificate, until = map(status.text, ("token", "clientCertificateData", "expirationTimestamp"))
        if version != self._version or not (token or certificate):
            raise self._plugin.fault(f"its exec plugin gave no token or certificate of the version {self._version}.")
        if certificate:
            load_pair(self._tls, certificate, status.text("clientKeyData"))
        self._header = token and bearer(token)
        self._expiry = parse_time(until, "The exec plugin's expirationTimestamp").timestamp() if until else float("inf")


def _end(output: bytes | None) -> str:
    return (output or b"").decode(errors="replace").strip()[-2000:]
