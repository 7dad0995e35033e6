---
- name: Replace outdated machines
  ansible.builtin.import_playbook: _job.yml
  vars:
    __slipway_job: replace
