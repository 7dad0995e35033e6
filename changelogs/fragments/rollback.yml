---
minor_changes:
  - upgrade - ``slipway_trial`` stops once the control plane runs the next minor's binaries while it emulates the present one.
    ``slipway_trial_soak`` watches such a trial of each minor, and then commits it or rolls it back. ``plan`` shows the point of no return.
  - rollback - the new playbook takes back a trial or a patch upgrade, or the kubelets of named workers after a minor.
  - Reports have the field ``trial``, and the metric ``slipway_cluster_trial_info``. AWX gets the workflow ``Slipway tried upgrade``.
breaking_changes:
  - An empty ``-e slipway_plan_hash=`` or ``-e slipway_control_plane_only=`` is refused, except from an AWX survey. It used to mean that any plan
    may run, on every node. Leave the variable out to mean that.
bugfixes:
  - A job that began while the API was down no longer reports the cluster's nodes and versions as new.
  - The skew guard judges a component that has ``--emulated-version`` by the minor that it emulates.
  - upgrade - a run no longer succeeds while a worker that cannot be reached still has its cordon.
