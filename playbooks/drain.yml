---
- name: Drain nodes, and keep them out of service
  ansible.builtin.import_playbook: _job.yml
  vars:
    __slipway_job: drain
