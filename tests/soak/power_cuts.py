"""Cuts a virtual host's power in the middle of a job, so that it loses all that is unsynced. SEED moves the moments."""

from __future__ import annotations

import os
import random
import subprocess
import threading
import time

from lab_client import LAB, lab, sh, start

_RANDOM = random.Random(int(os.environ.get("SEED") or 1))
# Every release against the mirror's checksum, every record as JSON, and no empty file of ours or program of an image.
_AUDIT = """
cd /opt/slipway
for program in kube*/bin/*; do
  release=${program%%/*}
  url=http://10.77.0.1/kubernetes/v${release#*-}/bin/linux/amd64/${program##*/}.sha256
  wanted=$(python3 -c 'import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read(64).decode())' $url)
  echo "$wanted  $program" | sha256sum --check --quiet || true
done
python3 -c 'import json, sys; [json.load(open(path)) for path in sys.argv[1:]]' \
  $(find /etc/slipway /var/lib/slipway -name '*.json' -o -name '*.document') 2>&1 | tail -1
find /opt/slipway /opt/cni /etc/slipway /etc/kubernetes /var/lib/kubelet/*.* -type f -empty \
  ! -name '.*' ! -name swap-wanted
find /var/lib/containerd/*overlayfs/snapshots/*/fs -type f -empty -perm -100 -path '*bin/*'
"""


def cut_during(job: str, host: str, moment: str, *options: str, within: float = 2, **variables: object) -> None:
    """`moment` is a shell's condition on the host. Returns once the run has ended and the host is back."""
    script = f"until {moment}; do sleep 0.2; done"
    watcher = subprocess.Popen([LAB, "exec", host, "--", "sh", "-c", script], stdin=subprocess.DEVNULL)
    run, lines = start(job, *options, **variables), list[str]()
    (reader := threading.Thread(target=lambda: lines.extend(run.stdout or ()))).start()
    while watcher.poll() is None and run.poll() is None:
        time.sleep(0.05)
    if watcher.poll() != 0:
        watcher.kill()
        reader.join()
        raise AssertionError(f"{job} ended before `{moment}`:\n{''.join(lines[-60:])}")
    time.sleep(_RANDOM.uniform(0, within))
    lab("power", "cycle", host)
    run.wait()
    reader.join()
    print(f"The power was cut in {job}, which ended with status {run.returncode}:", *lines[-8:], sep="\n")


def damage(host: str) -> list[str]:
    return sh(host, _AUDIT).splitlines()
