---
breaking_changes:
  - >-
    ``backup`` refuses a ``slipway_backup_passphrase`` that is set but empty. For a backup that is not encrypted,
    remove the variable.
  - >-
    A backup's name has its CA's fingerprint after the time, as in ``CLUSTER-TIME-ca-FINGERPRINT.tar.gz``. Adjust any
    script that matches the whole name. Archives with the old names are still restored, and are pruned only if they
    prove to be the cluster's.
  - >-
    ``restore`` does not succeed while a Node of the backup is reset, removed or unreachable. Follow it with
    ``bootstrap`` or ``remove_node``, as its message says.
security_fixes:
  - >-
    A killed ``backup`` or ``restore`` leaves no keys or Secrets in plain text on the host or the controller. The next
    ``backup`` clears what earlier releases left.
minor_changes:
  - >-
    The snapshot that ``upgrade`` keeps on a host is an archive that ``restore`` takes, and a failed upgrade prints
    the command. Earlier ``.db`` snapshots stay until you delete them.
bugfixes:
  - >-
    Clusters that have one name and one backup folder no longer prune or pick each other's backups.
  - >-
    ``backup``, ``restore`` and an upgrade's snapshot check for room on the control-plane disk before they write.
  - >-
    ``restore`` checks the skew of kubelets that have no host in the inventory, such as a pool's.
  - >-
    ``restore`` refuses a fresh host that has another etcd's data, and each host proves its identity again before it
    is changed.
