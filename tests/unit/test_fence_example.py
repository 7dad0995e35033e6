"""examples/fence-redfish.yml, against a stand-in for a BMC on loopback."""

import base64
import http.server
import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest

pytestmark = pytest.mark.playbook

EXAMPLE = Path(__file__).parents[2] / "examples/fence-redfish.yml"


def test_the_host_is_confirmed_off_only_when_its_bmc_says_so(tmp_path):
    states, asked = ["On"], []

    class Bmc(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            allowed = self.headers["Authorization"] == f"Basic {base64.b64encode(b'admin:hunter2').decode()}"
            self.send_response(200 if allowed else 401)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"PowerState": states.pop(0) if len(states) > 1 else states[0]}).encode())

        def do_POST(self):
            asked.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))["ResetType"]))
            states[:] = ["PoweringOff", "Off"] if asked[-1][1] == "ForceOff" else ["On"]
            self.send_response(204)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    tasks = [
        task
        for power in ("off", "on")
        for task in (
            {"include_tasks": str(EXAMPLE), "vars": {"slipway_node": "w1", "slipway_power": power}},
            {"assert": {"that": f"(slipway_host_is_off | bool) == {power == 'off'}"}},
        )
    ]
    (tmp_path / "play.json").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    with http.server.HTTPServer(("127.0.0.1", 0), Bmc) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/redfish/v1/Systems/1"
        (tmp_path / "hosts").write_text(f"w1 redfish_system={url} redfish_user=admin redfish_password=hunter2\n")
        argv = [str(Path(sys.executable).with_name("ansible-playbook")), "-vvv", "-i", "hosts", "play.json"]
        run = subprocess.run(argv, cwd=tmp_path, input="", capture_output=True, text=True, check=False)
        server.shutdown()
    assert run.returncode == 0, run.stdout[-3000:]
    assert asked == [("/redfish/v1/Systems/1/Actions/ComputerSystem.Reset", kind) for kind in ("ForceOff", "On")]
    assert "hunter2" not in run.stdout + run.stderr
