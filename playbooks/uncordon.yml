---
- name: Let drained nodes take pods again
  ansible.builtin.import_playbook: _job.yml
  vars:
    __slipway_job: uncordon
