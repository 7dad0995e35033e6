#!/bin/sh
# kubeadm checks a cluster's health before an upgrade with a job that runs `/pause -v`.
if [ "$1" = -v ]; then
  echo "pause (lab)"
  exit 0
fi
trap 'exit 0' INT TERM
while :; do
  sleep 86400 &
  wait
done
