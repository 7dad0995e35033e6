import pytest
from ansible_collections.slipway.kube.plugins.module_utils._node import kubeconfigs
from ansible_collections.slipway.kube.plugins.module_utils._node.repair import api_proxy

NGINX = """stream {
  upstream api {
    server 10.0.0.1:6443;
    server [fd00::2]:6443 max_fails=3;
  }
  server {
    listen 127.0.0.1:6443;
  }
}
"""
HAPROXY = """frontend api
  bind 127.0.0.1:6443
backend api
  server cp1 10.0.0.1:6443 check verify none
  server cp2 10.0.0.2:6443 check verify none
"""


@pytest.fixture
def proxy(monkeypatch, tmp_path):
    def install(program, text):
        (tmp_path / program).write_text(text)
        monkeypatch.setattr(api_proxy, "_CONFIGS", {program: str(tmp_path / program)})
        monkeypatch.setattr(api_proxy, "_masters", lambda *_arguments: [])
        monkeypatch.setattr(api_proxy.signal, "signal", lambda *_arguments: None)
        monkeypatch.setattr(kubeconfigs, "server", lambda _path: "https://localhost:6443")
        return tmp_path / program

    return install


def test_only_the_lines_for_servers_change(proxy):
    path = proxy("nginx", NGINX)
    assert [api_proxy.point_at(["fd00::2", "fd00::3"]) for _again in range(2)] == [True, False]
    assert path.read_text() == NGINX.replace("    server 10.0.0.1:6443;\n", "").replace(
        "=3;\n", "=3;\n    server [fd00::3]:6443;\n"
    )


def test_a_new_server_gets_a_name_and_the_options_of_the_first(proxy):
    path = proxy("haproxy", text := HAPROXY.replace("none", "none backup", 1))
    api_proxy.point_at(["10.0.0.1", "10.0.0.2", "10.0.0.3"])
    assert path.read_text() == text + "  server 10.0.0.3 10.0.0.3:6443 check verify none\n"


@pytest.mark.parametrize(
    "text", [NGINX.replace("127.0.0.1:6443", "127.0.0.1:80"), NGINX + "upstream other {\n server 10.0.0.9:6443;\n}"]
)
def test_a_proxy_that_serves_something_else_is_left_alone(proxy, text):
    path = proxy("nginx", text)
    assert (api_proxy.point_at(["10.0.0.3"]), path.read_text()) == (False, text)
