---
minor_changes:
  - Machine pools (``slipway_machine_pools``), whose nodes a provider role creates and deletes, with adoption, the playbook
    ``replace``, and the repair step ``replace``.
  - Karpenter's and Cluster API's nodes are replaced through their owners. A scheduled Karpenter budget needs the Python
    package ``croniter``.
bugfixes:
  - A node that Karpenter or Cluster API owns is no longer upgraded, configured, patched or repaired in place.
    ``plan_info`` gives such nodes steps with the
    action ``replace``.
