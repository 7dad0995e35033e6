"""Private to slipway.kube. The part of a node's configuration that keeps swap off, unless the kubelet is set to use it.

The host decides at each start of its kubelet, since a flag or a patch may allow swap on one node alone.
"""

from __future__ import annotations

from .._base.json_data import Json
from .._model.places import KUBELET_CONFIG

UNIT = "slipway-swap.service"
WANTED = "/etc/slipway/swap-wanted"
_PROGRAM = "/etc/slipway/swap.sh"
# It holds for every swap unit: those of fstab, of partitions that systemd finds, of zram, and hand-written ones.
HOLD = "/etc/systemd/system/swap.d/90-slipway.conf"
SCRIPT = rf"""# Written by slipway.kube. It runs before each start of the kubelet.
files=$(systemctl show --value --property=EnvironmentFiles kubelet.service | cut -d ' ' -f 1)
flags=$({{ systemctl cat kubelet.service; cat /dev/null $files; }} 2>/dev/null | grep -v '^ *#')
more=$(printf '%s\n' "$flags" | sed -n 's/.*--config-dir[= ]\([^ "'\'']*\).*/\1/p')
if printf '%s\n' "$flags" | grep -qiE -- '--fail-swap-on=(false|f|0)\b' ||
  grep -rqsiE '^[^#]*\bfailSwapOn"?: *(false|no|off)\b' {KUBELET_CONFIG} $more; then
  [ -e {WANTED} ] || {{ touch {WANTED} && systemctl start --no-block swap.target || true; }}
else
  rm -f {WANTED}
  # Whatever turned it on without a swap unit. Under a running kubelet it waits for the next start.
  [ "$(wc -l </proc/swaps)" -le 1 ] || systemctl --quiet is-active kubelet.service || swapoff -a
fi
"""
_UNIT = f"""\
[Unit]
Description=Turns swap off, unless the kubelet is set to use it
After=swap.target zramswap.service dphys-swapfile.service
Before=kubelet.service
StartLimitIntervalSec=0
ConditionPathExists={KUBELET_CONFIG}

[Service]
Type=oneshot
ExecStart=/bin/sh {_PROGRAM}

[Install]
WantedBy=kubelet.service
"""
_FILES = {_PROGRAM: SCRIPT, HOLD: f"# Written by slipway.kube.\n[Unit]\nConditionPathExists={WANTED}\n"}
PATHS = (*_FILES, f"/etc/systemd/system/{UNIT}")


def document() -> Json:
    files = [
        {"path": path, "permissions": 0o644, "content": {"inline": {"data": text}}} for path, text in _FILES.items()
    ]
    return {"spec": {"files": files, "units": [{"name": UNIT, "content": _UNIT, "filePaths": [_PROGRAM]}]}}
