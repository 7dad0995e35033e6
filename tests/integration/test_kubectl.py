"""Each kubeconfig goes to the real kubectl and to us, and the server must see the same. All is on loopback."""

import base64
import json
import os
import select
import socket
import socketserver
import ssl
import subprocess
import threading
import time
from http.server import ThreadingHTTPServer
from urllib.parse import parse_qs

import pytest
import yaml
from ansible_collections.slipway.kube.plugins.module_utils._api.client.connection import Connection
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from api_server import kubectl_binary
from loopback import QuietHandler, self_signed, serving

SEEN = []
EXEC = "client.authentication.k8s.io/v1"


def id_token(seconds):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": int(time.time()) + seconds}).encode())
    return f"e30.{claims.decode().rstrip('=')}.c2ln"


VALID = id_token(3600)


class Server(QuietHandler):
    """An API server, and an OIDC provider whose refresh token is good once."""

    def answer(self, body, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data := json.dumps(body).encode())))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        if "openid" in self.path:
            return self.answer({"token_endpoint": f"https://{self.headers['Host']}/token"})
        names = ("authorization", "impersonate")
        headers = sorted((key.lower(), value) for key, value in self.headers.items() if key.lower().startswith(names))
        peer = self.connection.getpeercert() if isinstance(self.connection, ssl.SSLSocket) else None
        SEEN.append((self.path.partition("?")[0], headers, peer and peer["subject"]))
        return self.answer({})

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        if form["refresh_token"] != ["first"]:
            return self.answer({"error": "invalid_grant"}, 400)
        return self.answer({"access_token": "a", "token_type": "Bearer", "id_token": VALID, "refresh_token": "second"})


class Proxy(socketserver.StreamRequestHandler):
    """HTTP and SOCKS 5. Whatever the name, it connects to loopback."""

    rbufsize = 0

    def counted(self):
        return self.rfile.read(self.rfile.read(1)[0])

    def socks(self):
        self.wfile.write(b"\5\2" if (login := 2 in self.counted()) else b"\5\0")
        if login:
            SEEN.append(("login", self.rfile.read(1), self.counted(), self.counted()))
            self.wfile.write(b"\1\0")
        host = self.counted() if self.rfile.read(4)[3] == 3 else self.rfile.read(4)
        SEEN.append(("socks", host))
        port = int.from_bytes(self.rfile.read(2), "big")
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        return port

    def http(self):
        lines = list(iter(self.rfile.readline, b"\r\n"))
        SEEN.append(("http", lines[0].split()[1], [line for line in lines if line.startswith(b"Proxy-Auth")]))
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return int(lines[0].split()[1].rpartition(b":")[2])

    def handle(self):
        with socket.create_connection(
            ("127.0.0.1", self.socks() if self.rfile.read(1) == b"\5" else self.http())
        ) as far:
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubeconfigs")
    tls, _client = self_signed(folder), self_signed(folder, "client")
    tls.verify_mode = ssl.CERT_OPTIONAL
    tls.load_verify_locations(folder / "client.crt")
    (folder / "token").write_text("from-file\n")
    pair = {
        "clientCertificateData": (folder / "client.crt").read_text(),
        "clientKeyData": (folder / "client.key").read_text(),
    }
    (folder / "pair.json").write_text(json.dumps({"apiVersion": EXEC, "kind": "ExecCredential", "status": pair}))
    (folder / "login").write_text(
        "#!/usr/bin/env python3\nimport json, os, sys\ninfo = json.loads(os.environ['KUBERNETES_EXEC_INFO'])\n"
        "token = sys.argv[1] + os.environ['WHO'] + ','.join(sorted(info['spec'].get('cluster', {})))\n"
        "print(json.dumps({**info, 'spec': {}, 'status': {'token': token}}))\n"
    )
    (folder / "login").chmod(0o755)
    with (
        serving(Server, ThreadingHTTPServer, tls) as secure,
        serving(Server, ThreadingHTTPServer) as plain,
        socketserver.ThreadingTCPServer(("127.0.0.1", 0), Proxy) as proxy,
    ):
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield (
            folder,
            {
                "PORT": secure.rpartition(":")[2],
                "PLAIN": plain.removeprefix("http://"),
                "PROXY": f"127.0.0.1:{proxy.server_address[1]}",
            },
        )
        proxy.shutdown()


def config(user=None, cluster=None, name="a", **top):
    server = {"server": "https://127.0.0.1:$PORT", "certificate-authority": "server.crt", **(cluster or {})}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": server}],
        "users": [{"name": name, "user": {"token": name} if user is None else user}],
        **top,
    }


def plugin(command, *args, **more):
    return {"exec": {"apiVersion": EXEC, "interactiveMode": "Never", "command": command, "args": args, **more}}


def oidc(token, refresh="first"):
    settings = {
        "idp-issuer-url": "https://127.0.0.1:$PORT",
        "idp-certificate-authority": "server.crt",
        "client-id": "c",
    }
    return {"auth-provider": {"name": "oidc", "config": {**settings, "id-token": token, "refresh-token": refresh}}}


WHO = {"env": [{"name": "WHO", "value": "me"}]}
PAIR = {"client-certificate": "client.crt", "client-key": "client.key"}
BY_NAME = {"server": "https://api.test:$PORT"}
ACCEPTED = {
    "token": [config()],
    "token file": [config({"tokenFile": "token"})],
    "token and file": [config({"token": "inline", "tokenFile": "token"})],
    "password": [config({"username": "me", "password": "p:w"})],
    "certificate": [config(PAIR)],
    "nobody": [config({"as": "a"}, {"server": "http://$PLAIN", "certificate-authority": None})],
    "no token in the clear": [config(None, {"server": "http://$PLAIN", "certificate-authority": None})],
    "no scheme": [config(None, {"server": "$PLAIN", "certificate-authority": None})],
    "insecure": [config(None, {"certificate-authority": None, "insecure-skip-tls-verify": True})],
    "impersonation": [
        config(
            {
                "token": "t",
                "as": "m\u00fc",
                "as-uid": "1",
                "as-groups": ["b", "a"],
                "as-user-extra": {"a.io/b": ["1", "2"]},
            }
        )
    ],
    "first context": [config(name="a"), config(name="b")],
    "later context": [config(name="a", **{"current-context": ""}), config(name="b")],
    "first user whole": [config({"token": "first"}), config({"token": "second", "as": "other"})],
    "parts in two files": [{"current-context": "b"}, None, "", config(name="b")],
    "exec": [config(plugin("./login", "it-is-", **WHO))],
    "exec with the cluster": [config(plugin("./login", "for-", provideClusterInfo=True, **WHO))],
    "exec with a certificate": [config(plugin("cat", "pair.json"))],
    "token before exec": [config({"token": "t", **plugin("false")})],
    "oidc": [config(oidc(VALID))],
    "oidc expired": [config(oidc(id_token(-1)))],
    "proxy login": [config(None, {"proxy-url": "http://ops:p%40ss@$PROXY"})],
    "socks": [config(None, {**BY_NAME, "proxy-url": "socks5://$PROXY"})],
    "socks login": [config(None, {**BY_NAME, "proxy-url": "socks5://ops:p%40ss@$PROXY"})],
}
REFUSED = {
    "no such context": [config(**{"current-context": "b"})],
    "two logins": [config({"token": "t", "username": "me", "password": "p"})],
    "groups alone": [config({"token": "t", "as-groups": ["a"]})],
    "CA and insecure": [config(None, {"insecure-skip-tls-verify": True})],
    "two CAs": [config(None, {"certificate-authority-data": "eA=="})],
    "other name": [config(None, {"tls-server-name": "other.test"})],
    "exec fails": [config(plugin("false"))],
    "exec needs a terminal": [config(plugin("./login", "a", interactiveMode="Always", **WHO))],
    "gcp": [config({"auth-provider": {"name": "gcp"}})],
    "oidc used up": [config(oidc(id_token(-1), "second"))],
    "ftp proxy": [config(None, {"proxy-url": "ftp://$PROXY"})],
}


@pytest.fixture
def compare(place, monkeypatch):
    folder, values = place
    monkeypatch.chdir(folder)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)

    def filled(text):
        for name, value in values.items():
            text = text.replace(f"${name}", value)
        return text

    def ours():
        try:
            api = Connection.from_params({})
            api.patience = 0
            return api.get("/version") == {}
        except SlipwayError:
            return False

    def theirs():
        argv = [kubectl_binary(), "get", "--raw=/version", f"--cache-dir={folder}/cache"]
        return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode == 0

    def run(files, **environment):
        paths = [folder / f"{number}.yaml" for number in range(len(files))]
        for name, value in {**environment, "KUBECONFIG": ":".join(map(str, paths))}.items():
            monkeypatch.setenv(name, filled(value))
        results = []
        for client in (theirs, ours):
            for path, content in zip(paths, files):
                path.unlink(missing_ok=True)
                if content is not None:
                    path.write_text(content and filled(json.dumps(content)))
            SEEN.clear()
            worked, users = client(), (yaml.safe_load(paths[0].read_text()) or {}).get("users") or [{}]
            saved = users[0].get("user", {}).get("auth-provider", {}).get("config") or {}
            results.append((worked, SEEN[:], saved.get("refresh-token"), saved.get("id-token")))
        assert results[1] == results[0]
        return results[0]

    return run


@pytest.mark.parametrize("name", ACCEPTED)
def test_the_server_sees_the_same(compare, name):
    worked, seen, *_saved = compare(ACCEPTED[name])
    assert worked and seen


@pytest.mark.parametrize("name", REFUSED)
def test_what_kubectl_refuses_sends_nothing(compare, name):
    assert compare(REFUSED[name])[:2] == (False, [])


@pytest.mark.parametrize(
    ("cluster", "environment", "proxied"),
    [
        (BY_NAME, {"HTTPS_PROXY": "http://ops:secret@$PROXY"}, True),
        (BY_NAME, {"https_proxy": "$PROXY", "no_proxy": ".api.test,pi.test,api.test:1"}, True),
        (BY_NAME, {"HTTPS_PROXY": "socks5://$PROXY"}, True),
        ({}, {"HTTPS_PROXY": "$PROXY"}, False),
        ({"proxy-url": "http://$PROXY"}, {"NO_PROXY": "*"}, True),
    ],
)
def test_the_environments_proxy(compare, cluster, environment, proxied):
    worked, seen, *_saved = compare([config(None, cluster)], **environment)
    assert (worked, len(seen) > 1) == (True, proxied)
