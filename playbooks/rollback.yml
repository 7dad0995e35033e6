---
- name: Take back an upgrade's trial, or a patch upgrade
  ansible.builtin.import_playbook: _job.yml
  vars:
    __slipway_job: rollback
