---
galaxy_info:
  author: The slipway.kube authors
  description: Prints a cluster's outcome, and fails if anything is left undone
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
