---
- name: Update the operating systems
  ansible.builtin.import_playbook: _job.yml
  vars:
    __slipway_job: patch
