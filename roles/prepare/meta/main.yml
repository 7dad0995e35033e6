---
galaxy_info:
  author: The slipway.kube authors
  description: Does the work that all hosts can do at once
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
