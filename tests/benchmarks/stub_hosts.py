"""An Ansible connection to hosts that do not exist. Each module succeeds, and a switch moves the Node."""

from __future__ import annotations

import json
import os
import re
import ssl
import time
import urllib.request
from pathlib import Path
from typing import Any

from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: stub_hosts
short_description: Answers in place of the collection's modules
description: The folder in SLIPWAY_STUB has each host's facts, and the way to the API.
extends_documentation_fragment: connection_pipelining
"""


class Connection(ConnectionBase):
    transport = "stub_hosts"
    has_pipelining = always_pipeline_modules = True

    def _connect(self) -> Connection:
        return self

    def exec_command(self, cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> tuple[int, bytes, bytes]:
        if not (module := re.search(rb"slipway\.kube\.plugins\.modules\.(\w+)", in_data or b"")):
            return 0, b"", b""
        folder, host = Path(os.environ["SLIPWAY_STUB"]), self._play_context.remote_addr
        api, result = json.loads((folder / "api.json").read_text()), dict[str, Any](changed=True)
        if module[1] == b"host_info":
            facts = json.loads((folder / host).read_text())
            result = {"facts": {**facts, "clock": [time.time()] * 2}, "documents": _documents(facts)}
        elif module[1] == b"node_downloads":
            result["sandbox_config"] = dict.fromkeys(api["versions"], ())
        elif module[1] == b"osc":
            time.sleep(0 if host == "w1" else api["switch_seconds"])
            _report_version(api, host)
        return 0, json.dumps(result).encode(), b""

    def put_file(self, in_path: str, out_path: str) -> None:
        raise NotImplementedError

    fetch_file = put_file

    def close(self) -> None:
        pass


def _documents(facts: dict[str, Any]) -> dict[str, str]:
    flags = [f"--advertise-address={facts['api_address']}", f"--secure-port={facts['api_port']}"]
    server = {"name": "kube-apiserver", "image": f"kube-apiserver:{facts['api_image_tag']}", "command": flags}
    return {"kube-apiserver": json.dumps({"spec": {"containers": [server]}})} if facts["api_address"] else {}


def _report_version(api: dict[str, Any], node: str) -> None:
    status = {"status": {"nodeInfo": {"kubeletVersion": f"v{api['versions'][-1]}"}}}
    headers = {"Authorization": f"Bearer {api['token']}", "Content-Type": "application/merge-patch+json"}
    url, tls = f"{api['url']}/api/v1/nodes/{node}/status", ssl.create_default_context(cafile=api["authority"])
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls))
    opener.open(urllib.request.Request(url, json.dumps(status).encode(), headers, method="PATCH")).close()
