---
security_fixes:
  - The half-written copy of a killed ``backup`` no longer stays in the backup folder.
bugfixes:
  - >-
    The repair step ``rejoin`` keeps the kubelet's ``config.yaml``. If the node does not work with that file, it gets the
    cluster's, and its own is saved in ``/var/log/slipway``.
  - >-
    A machine that ``remediate`` makes is not the first to try a pool's new ``user_data`` format. For an existing pool,
    run ``remediate`` once before you edit that, so that it notes the present one.
  - After a ``configure`` that stops, the report's ``drift`` has only the hosts that still differ.
  - A flag in a comment of a static pod is no longer taken for a real one.
minor_changes:
  - A health check or a pool with several misspelt or missing fields has them all named at once, as has a
    maintenance window.
