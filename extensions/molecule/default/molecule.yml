---
# Three control-plane hosts and a worker, dual stack, with every other default.
scenario:
  name: default
