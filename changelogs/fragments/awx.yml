---
minor_changes:
  - The repository is an AWX project, and ``extensions/awx`` has a file for ``awx import`` and an execution environment.
  - New playbook ``awx_workflow``, which writes AWX workflows with one job for each cluster, wave after wave.
  - New rulebooks ``remediate`` and ``remediate_in_awx``, which answer Alertmanager's webhook.
