---
- name: Show what an upgrade would do, and what blocks it
  ansible.builtin.import_playbook: _job.yml
  vars:
    __slipway_job: plan
