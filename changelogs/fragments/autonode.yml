---
minor_changes:
  - New module ``rosa_autonode``, which enables ROSA AutoNode through OCM or through Cluster API's ROSAControlPlane.
  - New playbook ``autonode``, which also reconciles node classes and NodePools, and prints the role's trust policy.
