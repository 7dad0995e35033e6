#!/bin/sh
# The packaged CoreDNS predates the cache plugin's `disable`. The root is read-only, so the copy goes in /dev/shm.
set -e
if [ "$1" = -conf ]; then
  sed '/^[[:space:]]*disable /d' "$2" >/dev/shm/Corefile
  shift 2
  set -- -conf /dev/shm/Corefile "$@"
fi
exec /usr/bin/coredns "$@"
