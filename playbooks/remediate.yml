---
- name: Evaluate the health checks, and repair
  ansible.builtin.import_playbook: _job.yml
  vars:
    __slipway_job: remediate
