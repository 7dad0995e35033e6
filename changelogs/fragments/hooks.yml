---
minor_changes:
  - >-
    What a node hook or ``slipway_fence`` registers or sets is kept on its node. To upgrade, have ``slipway_after_batch``
    and ``slipway_after_wave`` read such a value from ``hostvars[NODE]``.
  - >-
    The playbooks refuse ``--tags``, ``--skip-tags``, ``--start-at-task``, ``--step`` and a ``--limit`` with no host of any
    cluster. To go on skipping a job by tags, import it in a playbook of your own.
  - A hook that uses ``meta`` to end the host, batch or play is refused. Use ``when`` or ``fail``.
bugfixes:
  - In node hooks and ``slipway_fence``, ``inventory_hostname``, ``ansible_host`` and all other variables are the node's.
  - An unreachable host in a hook or a provider fails only its cluster, releases the lock, and is named in the report.
  - A hook's task that fails with ``run_once`` no longer fails the other clusters.
  - A step reaches its own host when ``ansible_host`` or another connection variable is made from ``inventory_hostname``.
  - >-
    ``slipway_failure_budget`` also holds back the clusters that wait within a wave, for ``slipway_max_clusters`` or for a
    fork. To let them go on after a failure as before, raise the budget.
  - In AWX's generated workflows, a failure holds back its wave's later groups. Generate and import them again.
  - "``mirror`` and ``autonode`` fail when the inventory gives them nothing to work on."
