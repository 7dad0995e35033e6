---
- name: Upgrade to slipway_version
  ansible.builtin.import_playbook: _job.yml
  vars:
    __slipway_job: upgrade
