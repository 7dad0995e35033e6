---
security_fixes:
  - Each node agent reads a Secret of its own, with the kubelet's certificate, and no longer sees other hosts' files. The next
    ``bootstrap`` or ``configure`` moves existing agents without a drain, revokes their pool's token and deletes its Secret.
    Replace any credential that a ``hostName`` file had to keep from the pool's other hosts.
  - Repair evidence, and the journals that errors quote, no longer hold pods' environment values or command lines. Evidence that
    was saved before may, so delete it from ``/var/log/slipway`` and from ``slipway_report_dir``.
  - A kubeconfig's token may end in a newline. A malformed token, proxy URL or OCM credential is refused without being printed.
breaking_changes:
  - With ``--check``, a report goes to ``JOB.check.json`` and ``JOB.check.html``, and no metrics are written. Point whatever
    reads such a report at the new names.
minor_changes:
  - Reports have each cluster's last success, and keep the clusters that a run leaves out. Base alerts on old backups on
    ``slipway_cluster_last_success_timestamp_seconds``, since a failed run moves ``slipway_run_end_timestamp_seconds`` too.
  - The hosts of a pool may have different configurations, also where they run agents.
bugfixes:
  - A ROSA cluster that only got a role at its creation no longer counts as having AutoNode enabled. ``rosa_autonode`` takes
    ``workload_kubeconfig`` to look for Karpenter's API, and may return the mode ``unknown``.
  - The playbook ``autonode`` refuses the kubeconfig of another cluster than the one that it names in OCM.
  - An agent goes on reporting that a change needs more than it was released for, until that change is made.
