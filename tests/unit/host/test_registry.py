import pytest
from ansible_collections.slipway.kube.plugins.module_utils._node.install.registry import is_missing
from loopback import QuietHandler, serving


class Registry(QuietHandler):
    """Has only the tag v1. Below /public it wants an anonymous token, and below /private more than that."""

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"token": "anonymous"}')

    def do_HEAD(self):
        known = self.headers.get("Authorization") == "Bearer anonymous"
        shut = self.path.startswith("/private") or (self.path.startswith("/public") and not known)
        self.send_response(401 if shut else 200 if "/v2/a/b/manifests/v1?" in self.path else 404)
        self.send_header("WWW-Authenticate", f'Bearer realm="http://{self.headers["Host"]}/token",service="s"')
        self.end_headers()


@pytest.fixture(scope="module")
def address():
    with serving(Registry) as url:
        yield url.removeprefix("http://")


@pytest.mark.parametrize(
    ("paths", "tag", "missing"),
    [
        ([""], "v1", False),
        ([""], "v2", True),
        (["/public"], "v1", False),
        (["/public/v2"], "v2", True),
        (["", "/private"], "v2", False),
        ([], "v2", False),
    ],
)
def test_only_a_registrys_own_404_counts(address, paths, tag, missing):
    # The registry itself is asked over TLS, which this server does not speak.
    mirrors = {"_default": [f"http://{address}{path}" for path in paths]}
    assert is_missing(f"{address}/a/b:{tag}", mirrors) == missing
