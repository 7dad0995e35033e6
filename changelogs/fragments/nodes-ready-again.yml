---
bugfixes:
  - >-
    ``renew_certificates`` waits until each control-plane Node is Ready again before it restarts the next, and no longer
    sits out the kubelet's back-off when it is run again soon.
  - A trial's ``rollback`` ends only once the hosts whose API server was down are Ready again.
  - A job waits for a reset or a rejoin that a killed run has left going, instead of planning from a half-erased host.
  - Restarts of the control plane's components are also seen where the kubelet has its own ``podLogsDir``.
  - A reset erases the pods' logs from such a ``podLogsDir`` too.
  - An ``adopt`` that is run again after an interruption keeps the registries' mirrors in the variables that it writes.
