---
- name: Replace the cluster's keys
  ansible.builtin.import_playbook: _job.yml
  vars:
    __slipway_job: rotate
