import http.server
import json
import traceback

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._api.client.connection import Connection
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from loopback import QuietHandler, self_signed, serving


class Echo(QuietHandler):
    def do_GET(self):
        self.send_response(200 if self.path == "/" else 401)
        self.end_headers()
        self.wfile.write(json.dumps({"message": self.headers["Authorization"]}).encode())


@pytest.fixture(params=["token", "tokenFile"])
def connect(request, tmp_path):
    def with_token(token, login=""):
        (tmp_path / "token").write_bytes(token.encode())
        user = {request.param: token if request.param == "token" else str(tmp_path / "token")}
        content = {
            "current-context": "it",
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "clusters": [
                {
                    "name": "it",
                    "cluster": {"server": url.replace("//", f"//{login}"), "certificate-authority": "server.crt"},
                }
            ],
            "users": [{"name": "it", "user": user}],
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(content))
        return Connection.from_params({"kubeconfig": str(tmp_path / "kubeconfig")})

    with serving(Echo, http.server.ThreadingHTTPServer, self_signed(tmp_path)) as url:
        yield with_token


def failure_of(action):
    with pytest.raises(SlipwayError) as raised:
        action()
    return "".join(traceback.format_exception(raised.value, limit=0))


@pytest.mark.parametrize("token", ["planted\n", "planted\r\n", " planted \n\n"])
def test_white_space_around_a_token_is_dropped(connect, token):
    assert connect(token).get("/") == {"message": "Bearer planted"}


@pytest.mark.parametrize("token", ["planted\nplanted", "Bearer planted", "planted\0", "planted\u20ac", "\n"])
def test_a_malformed_token_is_refused_and_not_shown(connect, token):
    shown = failure_of(lambda: connect(token).get("/"))
    assert "must give one token" in shown
    assert "planted" not in shown


def test_a_refusal_shows_neither_the_token_nor_a_login_in_the_url(connect):
    shown = failure_of(lambda: connect("planted", login="me:planted@").get("/refused"))
    assert "gave 401: Bearer ********" in shown
    assert "planted" not in shown


def test_a_malformed_proxy_is_not_shown(connect):
    access = connect("token").access._replace(proxy_for=lambda _server: "http://me:planted/@proxy:port")
    assert "planted" not in failure_of(lambda: Connection(["https://127.0.0.1"], access))


def test_an_exec_plugins_message_is_shown_and_its_output_is_not(tmp_path):
    script = "echo planted; echo 'Your login has expired.' >&2; exit 1"
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script]}
    content = {
        "current-context": "it",
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": {"server": "https://127.0.0.1:1"}}],
        "users": [{"name": "it", "user": {"exec": plugin}}],
    }
    shown = failure_of(lambda: Connection.from_params({"kubeconfig": content}).get("/"))
    assert ("failed with status 1. Your login has expired." in shown, "planted" in shown) == (True, False)
