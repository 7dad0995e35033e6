---
- name: Take over a running cluster
  ansible.builtin.import_playbook: _job.yml
  vars:
    __slipway_job: adopt
