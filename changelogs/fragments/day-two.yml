---
minor_changes:
  - New playbooks ``remove_node``, ``backup``, ``restore``, ``renew_certificates``, ``defragment`` and ``mirror``, and
    the inventory plugin ``nodes``.
  - upgrade, patch and remediate work on kubeadm clusters that the collection did not build.
  - bootstrap - a reinstalled host joins again under its old name.
  - status - shows when certificates end, and etcd's size and alarms.
  - Proxies, private authorities, registry credentials, pushing from the controller, and reaching the API through SSH.
bugfixes:
  - upgrade - a cluster without kube-proxy or CoreDNS does not get them.
  - osc - containerd's configuration is kept from diffs, and from other users, if it holds a registry's password.
