# shellcheck shell=bash disable=SC2034
# For baseline.sh: a cluster behind the lab's load balancer.
endpoint=10.77.0.1:6443
