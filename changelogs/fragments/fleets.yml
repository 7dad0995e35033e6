---
minor_changes:
  - Fleets are rolled in waves (``slipway_wave``), with a soak, a health gate, a failure budget, maintenance windows and a
    pause annotation. The group ``kube_clusters`` holds clusters that have no hosts.
  - Every run ends with a table, and with ``slipway_report_dir`` writes JSON, Prometheus metrics and an HTML page.
    Disruptive steps leave Kubernetes Events.
bugfixes:
  - Of two clusters that began their steps at the same moment, one could take them in the wrong order.
  - The plan's hash covers the cluster's name, so a hash from an earlier release must be taken again.
  - An empty extra variable means the inventory's value, and no longer the default.
  - Clusters that share a kubeconfig each use their own context, and a ``slipway_nodes`` that several would read is refused.
