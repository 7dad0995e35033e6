---
bugfixes:
  - >-
    ``upgrade`` and ``plan`` are refused if no control-plane host can be read. With a working kubeconfig, they reported
    that there was nothing to change. ``status``, ``backup`` and ``defragment`` say why a host was not read.
  - A resumed ``bootstrap`` records what ``slipway_kubeadm_config`` asked for, as an uninterrupted one does.
  - A run that takes over from a killed one says that it is waiting for that run's kubeadm.
  - A host on which Ansible does not become root is reported before any change.
