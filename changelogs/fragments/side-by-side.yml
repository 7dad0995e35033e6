---
minor_changes:
  - upgrade, configure, bootstrap, patch - the hosts of a batch work side by side, so a wide batch takes little longer than one host.
