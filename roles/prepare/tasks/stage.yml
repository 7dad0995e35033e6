---
- name: Pull the control plane's images
  slipway.kube.kubeadm:
    command: pull_images
    version: "{{ __decide_work.version }}"
    config: "{{ __decide_work.images }}"
  when: __decide_work.pull_images
