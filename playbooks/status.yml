---
- name: Show the nodes
  ansible.builtin.import_playbook: _job.yml
  vars:
    __slipway_job: status
