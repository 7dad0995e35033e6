---
minor_changes:
  - upgrade, configure, bootstrap, patch - the hosts of a batch work side by side, and no longer one after another.
bugfixes:
  - A kubelet's runtime socket and health port are found in a configuration that is JSON, or has single quotes or a space before a colon.
