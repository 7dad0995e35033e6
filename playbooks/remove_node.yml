---
- name: Remove nodes
  ansible.builtin.import_playbook: _job.yml
  vars:
    __slipway_job: remove_node
