"""Runs a module that reads a cluster, against a table of answers."""

import json

import pytest
from ansible.module_utils.testing import patch_module_args
from ansible_collections.slipway.kube.plugins.module_utils._api.client.connection import ApiError, Connection


class FakeApi(Connection):
    """Answers from a table of paths. A number stands for that HTTP error."""

    def __init__(self, paths, server="https://balancer.test"):
        self.paths, self.servers = paths, [server]

    def get(self, path):
        answer = self.paths.get(path.partition("?")[0], 404)
        if isinstance(answer, int):
            raise ApiError(f"{path} gave {answer}.", answer)
        return answer

    def direct(self, server):
        return FakeApi({"/version": self.paths.get(server, 0)}, server)


def runner(module, monkeypatch, capsys):
    def run(api=None, **arguments):
        """The cluster is replaced by `api`. Without one, any attempt to connect fails the test."""
        warnings = []
        monkeypatch.setattr(module.Connection, "from_params", lambda params: api or pytest.fail("connected"))
        monkeypatch.setattr(module.AnsibleModule, "warn", lambda self, text: warnings.append(text))
        with patch_module_args(arguments), pytest.raises(SystemExit):
            module.main()
        return {**json.loads(capsys.readouterr().out), "warned": " ".join(warnings)}

    return run
