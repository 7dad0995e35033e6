---
minor_changes:
  - New playbooks ``configure`` and ``patch``, the node agent, and the module and filter ``osc_render``.
  - osc - reads ``imageRef`` and ``readinessProbe``, waits for static pods, and returns a ``hash``.
  - osc - a restarted service must stay up for 3 seconds. ``settle`` sets the time.
  - status - shows drift.
bugfixes:
  - osc - a file in ``/etc/kubernetes/manifests`` that is no Pod is refused, where the kubelet ignored it.
  - YAML merge keys and long aliased strings count towards the limits on size.
