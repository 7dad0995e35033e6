---
bugfixes:
  - >-
    ``renew_certificates`` waits until each control-plane Node is Ready again before it restarts the next, and no longer
    sits out the kubelet's back-off when it is run again soon.
