---
galaxy_info:
  author: The slipway.kube authors
  description: Takes a plan's steps in order, and releases the lock
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
