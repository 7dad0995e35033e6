---
minor_changes:
  - >-
    ``bootstrap`` of a new cluster, and ``upgrade``, give kubeadm's kube-proxy a CPU request of 100m if every node has room.
    Without one it starved on a busy node, and sent requests to pods that a drain had evicted.
bugfixes:
  - >-
    A drain waits while kube-controller-manager is away, since an evicted pod would stay in its Services. For a
    repair's drain to do so, apply ``examples/rbac/repairer.yml`` again.
