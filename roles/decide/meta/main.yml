---
galaxy_info:
  author: The slipway.kube authors
  description: Reads a cluster, makes the job's plan, and takes the lock
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
