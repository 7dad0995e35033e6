---
- name: Bootstrap
  ansible.builtin.import_playbook: slipway.kube.bootstrap
