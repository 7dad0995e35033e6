#!/bin/sh
# Answers / and /healthz on port 8080 with the host name. /dev/shm is writable for any user and on a read-only root.
site=/dev/shm/web
mkdir -p $site
hostname | tee $site/healthz >$site/index.html

drain() {
  # New connections keep coming until every node has withdrawn this endpoint.
  sleep "${DRAIN_SECONDS:-5}"
  kill "$listener"
  # Each request in flight is a process of its own.
  while pidof httpd >/dev/null; do sleep 0.1; done
  exit 0
}

trap drain TERM INT
/bin/httpd -f -p 8080 -h $site &
listener=$!
wait "$listener"
