---
minor_changes:
  - The playbooks ``drain``, ``uncordon`` and ``reboot``, and the module ``node_drain``.
  - The variables ``slipway_sysctls`` and ``slipway_kernel_modules``.
  - A variable ``NAME__SUFFIX`` is added to the list or map ``NAME``, so that a host's groups can each give a part.
  - The variable ``slipway_addons`` keeps manifests applied, and prunes those that are dropped.
  - The playbook ``status`` lists the last runs that changed the cluster. Apply ``examples/rbac`` again, so that its
    accounts may read and add to them.
  - Backups can be encrypted to public keys of age, with ``slipway_backup_recipients``.
  - The playbook ``rotate`` replaces the encryption key, the service accounts' key and the CAs.
  - The variable ``slipway_hardening`` encrypts Secrets, keeps an audit log, has the kubelets' serving certificates
    signed, and follows the CIS benchmark.
  - The playbook ``configure`` rolls out kube-proxy's settings, CoreDNS's image, and the new ``slipway_corefile``. It
    and ``status`` show each setting's old and new value.
  - Nodes get ``crictl``, and control-plane hosts ``etcdctl`` and ``kubectl``, ready for use by root.
  - A playbook that imports a job finds its result in ``report_results``.
breaking_changes:
  - The playbook ``configure`` now applies what it used to pass over. That is a worker's own ``KubeletConfiguration``,
    ``kubeletExtraArgs``, the ``KubeProxyConfiguration`` and ``slipway_cni_manifests``, where it also undoes hand
    edits to the fields that you set. It refuses a worker's own ``ClusterConfiguration``. A pool with its own
    ``KubeletConfiguration`` is outdated once. Run ``configure --check --diff`` first, and take out of the inventory
    what you do not want.
  - The ``extraVolumes`` of several documents now add up by name, as ``extraArgs`` do. Take out of an earlier document
    any volume that a later one was to drop.
bugfixes:
  - A reboot asks for consent before it erases the ``emptyDir`` of a pod that drains skip.
