---
breaking_changes:
  - replace, upgrade - a MachineDeployment whose machine template names an image is refused, since its new machines would get the old one.
    Name the template for the new version in ``slipway_machine_templates``. The account needs ``list`` on machine templates.
  - remediate - with ``slipway_management_kubeconfig``, a MachineHealthCheck that has a ``clusterName`` now selects that cluster's Machines there.
    Take ``clusterName`` out to keep it on Nodes.
  - remediate - a health check that selects by Karpenter's labels now has unhealthy nodes replaced. Drop the check if you only want a report.
  - remediate - a Machine that has a bare pod or ``emptyDir`` data is deleted only with ``slipway_evict_bare_pods`` or ``slipway_evict_emptydir_pods``.
    A run that is limited to some hosts leaves Machines alone, so run it on the whole cluster to repair them.
  - The EC2 example needs ``options.security_groups``, and a launch template that names none. It now starts an instance in its zone's subnet,
    and never takes another cluster's instance of the same name for it.
bugfixes:
  - A MachineDeployment is paused once it has made a machine of the wrong version. A slow rollout is not taken for a stuck one.
    The strategy ``OnDelete`` and a paused Cluster are refused at once.
  - The nodes of a MachinePool and of OpenShift's Machine API are never changed in place.
  - autonode - a node class that HyperShift's definition would refuse is refused before AutoNode is enabled.
  - A version such as ``1.30`` and a plan hash that has only digits work without quotes, as AWX's surveys send them.
  - AWX's kubeconfig credential also sets ``KUBECONFIG``.
minor_changes:
  - Each cluster in ``slipway_results`` has a ``summary``, so a job's page in AWX shows the plan and the outcome.
  - "``extensions/awx/load.py`` imports into AWX without denying the approvals that are waiting, unlike ``awx import``."
