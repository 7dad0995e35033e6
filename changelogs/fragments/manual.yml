---
minor_changes:
  - The manual has the safety rules, a table of failures, a guide from Kubespray and kubeadm, and a table of what is tested.
