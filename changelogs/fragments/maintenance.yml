---
minor_changes:
  - The playbooks ``drain``, ``uncordon`` and ``reboot``, and the module ``node_drain``.
  - The variables ``slipway_sysctls`` and ``slipway_kernel_modules``.
  - A variable ``NAME__SUFFIX`` is added to the list or map ``NAME``, so that a host's groups can each give a part.
  - The variable ``slipway_addons`` keeps manifests applied, and prunes those that are dropped.
  - The playbook ``status`` lists the last runs that changed the cluster. Apply ``examples/rbac`` again, so that its accounts may read and add to them.
  - Backups can be encrypted to public keys of age, with ``slipway_backup_recipients``.
