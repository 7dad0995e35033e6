---
- name: Roll out the nodes' configuration and kubeadm's settings
  ansible.builtin.import_playbook: _job.yml
  vars:
    __slipway_job: configure
