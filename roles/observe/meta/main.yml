---
galaxy_info:
  author: The slipway.kube authors
  description: Checks the variables, observes every host, and sorts the hosts into clusters
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
