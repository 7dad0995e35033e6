---
namespace: slipway
name: kube
version: 0.1.0
readme: README.md
authors:
  - The slipway.kube authors
description: Bootstrap, upgrade and repair Kubernetes nodes over SSH, with kubeadm, containerd and systemd
license:
  - GPL-3.0-or-later
tags: [kubernetes, kubeadm, containerd, infrastructure, linux]
build_ignore:
  - ".*"
  - "*.tar.gz"
  - Makefile
  - backups
  - extensions/molecule
  - inventory.yml
  - mirror
  - out
  - playbooks/collections
  - pyproject.toml
  - reports
  - requirements-dev.txt
  - tests
