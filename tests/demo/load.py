"""load.py URL: on a host, sends ten requests a second, none of them retried, until /run/stop-load appears."""

from __future__ import annotations

import http.client
import os
import sys
import time
import urllib.request

STOP = "/run/stop-load"
sent = failed = 0
while not os.path.exists(STOP):
    sent += 1
    try:
        urllib.request.urlopen(sys.argv[1], timeout=5).read()
    except (OSError, http.client.HTTPException) as error:
        failed += 1
        print(time.strftime("%X"), error, file=sys.stderr)
    time.sleep(0.1)
os.unlink(STOP)
print(f"Failed requests: {failed} of {sent}")
