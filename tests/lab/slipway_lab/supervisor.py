"""One process for each host that is on. It boots the host again after a reboot, and cuts the power on SIGTERM."""

from __future__ import annotations

import json
import signal
import subprocess
import sys
import time
import uuid

from . import disk, network, power, spec, topology
from .system import run, succeeds, write


class Supervisor:
    def __init__(self, host: topology.Host) -> None:
        self.host = host
        self.private = host.folder / "private"
        self.stopping = False

    def stop(self, *_: object) -> None:
        self.stopping = True

    def boot(self) -> int:
        """Run the host until it exits."""
        power.remove_container(self.host.name)
        for name, text in {**spec.PRIVATE_FILES, spec.BOOT_ID: uuid.uuid4()}.items():
            write(self.private / name, f"{text}\n")
        network.plug(self.host)
        runc = subprocess.Popen([*power.RUNC, "run", "--bundle", self.host.folder, self.host.name])
        while runc.poll() is None:
            if self.stopping:
                # Unplug first: a host that loses power says no goodbye on its connections.
                network.unplug(self.host)
                succeeds(*power.RUNC, "kill", self.host.name, "KILL")
                power.thaw(self.host.name)
            time.sleep(0.2)
        return runc.returncode

    def run(self) -> None:
        powered_off = self.private / disk.POWERED_OFF
        powered_off.unlink(missing_ok=True)
        run(*disk.mount_command(self.host))
        write(self.host.folder / "config.json", json.dumps(spec.build(self.host, spec.has_cgroup_v2()), indent=2))
        try:
            while not self.stopping and not powered_off.exists():
                if code := self.boot():
                    print(f"{self.host.name} ended with status {code}")
                    break
        finally:
            network.unplug(self.host)


if __name__ == "__main__":
    supervisor = Supervisor(topology.find(sys.argv[1]))
    signal.signal(signal.SIGTERM, supervisor.stop)
    supervisor.run()
