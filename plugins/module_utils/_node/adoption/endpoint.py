"""Private to slipway.kube. Makes a control-plane host independent of an endpoint that is another host's address."""

from __future__ import annotations

import glob
import os
import signal
import stat

from ..._system.files import read_text, write_atomically
from .. import kubeconfigs, systemd


def leave(old: str, own: str) -> bool:
    # The file and the restart must not be parted by a lost connection, or the next run would see nothing to do.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    due = [path for path in glob.glob("/etc/kubernetes/*.conf") if kubeconfigs.server(path) == f"https://{old}"]
    for path in due:
        text = (read_text(path) or "").replace(f"https://{old}", f"https://{own}")
        write_atomically(path, text.encode(), stat.S_IMODE(os.stat(path).st_mode))
        if path == kubeconfigs.KUBELET:
            systemd.systemctl("restart", "kubelet.service")
    return bool(due)
