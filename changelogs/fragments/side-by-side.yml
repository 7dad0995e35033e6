---
minor_changes:
  - upgrade, configure, bootstrap, patch - the hosts of a batch work side by side, and no longer one after another.
  - upgrade - after a canary, twenty workers at a time run ``kubeadm upgrade node``.
  - Large fleets and clusters cost the controller far fewer processes.
bugfixes:
  - A kubelet's runtime socket and health port are found in a configuration that is JSON, or has single quotes or a space before a colon.
