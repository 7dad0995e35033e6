"""Private to slipway.kube. The program in a machine's user-data. It finds its cluster, and runs its order from there.

It imports nothing of ours, and must stay small.
"""

from __future__ import annotations

import base64
import gzip
import hashlib
import http.client
import json
import os
import re
import ssl
import subprocess
import sys
import time
from typing import Any

_PROGRAM = "/run/slipway-joining.pyz"
_PATIENCE = 1800


def _ask(server: str, tls: ssl.SSLContext, path: str, token: str = "", patch: Any = None) -> Any:
    connection = http.client.HTTPSConnection(server, context=tls, timeout=10)
    headers = {
        "Content-Type": "application/merge-patch+json",
        **({"Authorization": f"Bearer {token}"} if token else {}),
    }
    try:
        connection.request("PATCH" if patch else "GET", path, json.dumps(patch) if patch else None, headers)
        response = connection.getresponse()
        if response.status != 200:
            raise ValueError(f"{path} gave {response.status}")
        return json.load(response)
    finally:
        connection.close()


def authority(server: str, digest: str) -> str:
    """Nothing is sent to this server, nor believed of it, but what has the expected hash."""
    unverified = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE
    published = _ask(server, unverified, "/api/v1/namespaces/kube-public/configmaps/cluster-info")["data"]["kubeconfig"]
    for encoded in re.findall(r"certificate-authority-data: *(\S+)", published):
        for pem in re.findall(r"-----BEGIN CERT.*?-----END CERTIFICATE-----", base64.b64decode(encoded).decode(), re.S):
            if hashlib.sha256(ssl.PEM_cert_to_DER_cert(pem)).hexdigest() == digest:
                return pem
    raise ValueError("it belongs to another cluster")


def _fetch(seed: dict[str, Any], server: str) -> tuple[ssl.SSLContext, dict[str, Any]]:
    pem, tls = authority(server, seed["authority_sha256"]), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.load_verify_locations(cadata=pem)
    packed = base64.b64decode(_ask(server, tls, seed["order"], seed["token"])["data"]["order"])
    if hashlib.sha256(packed).hexdigest() != seed["order_sha256"]:
        raise ValueError("the join instructions have been changed")
    return tls, {**json.loads(gzip.decompress(packed)), "secrets": {"token": seed["token"], "authority": pem}}


def main(path: str) -> int:
    with open(path, encoding="utf-8") as file:
        seed = json.load(file)
    for attempt in range(_PATIENCE):
        server = seed["servers"][attempt % len(seed["servers"])]
        try:
            tls, order = _fetch(seed, server)
            break
        except (OSError, ValueError, LookupError, TypeError, http.client.HTTPException) as error:
            sys.stderr.write(f"No join instructions from {server}: {error}\n")
            time.sleep(1)
    else:
        return 1
    with open(os.open(_PROGRAM, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as program:
        program.write(base64.b64decode(order.pop("program")))
    argv = [sys.executable, "-I", _PROGRAM]
    done = subprocess.run(argv, input=json.dumps(order), stderr=subprocess.PIPE, text=True, check=False)
    os.unlink(_PROGRAM)
    os.unlink(path)
    if done.returncode:
        sys.stderr.write(done.stderr)
        failure = {seed["failure"]: done.stderr[-3000:].strip() or f"status {done.returncode}"}
        _ask(server, tls, seed["order"], seed["token"], {"metadata": {"annotations": failure}})
    return done.returncode


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1]))
