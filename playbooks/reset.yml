---
- name: Return hosts to bare
  ansible.builtin.import_playbook: _job.yml
  vars:
    __slipway_job: reset
