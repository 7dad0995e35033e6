---
minor_changes:
  - A control-plane node's etcd is down for about 15 s in an upgrade, and no longer 48 s.
  - "``examples/rbac/`` has the least rights for the read-only jobs and for ``remediate``."
  - "``bootstrap``, ``configure`` and ``status`` compare a running node in one module run, and no longer three or four."
bugfixes:
  - A worker that fails during a rollout counts against ``slipway_max_unavailable``, and so does another job's cordon.
  - Any job that acts removes the lock of a killed run, even if it has nothing else to do.
  - "``remediate`` does not give up an unreachable host that it has not touched, and repairs it once it answers."
  - "``remove_node`` drains a node that is not Ready if it will reset the host, so its pods need the usual consent."
  - A run that loses the lock in a drain leaves the cordon. The lock outlasts long timeouts.
  - A batch stays cordoned if one agent rolled its change back and another could not.
  - "``--tags`` skips a job, where it ended with an internal error."
  - "``plan`` and ``upgrade`` warn of the drift that a node's switch applies. If it breaks a unit, the node goes back without it."
  - "``status`` and ``backup`` only warn of a faulty document or task file that they do not need."
