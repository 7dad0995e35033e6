---
- name: Restore the control plane
  ansible.builtin.import_playbook: _job.yml
  vars:
    __slipway_job: restore
