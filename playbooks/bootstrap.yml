---
- name: Create the cluster, or join the hosts that are missing
  ansible.builtin.import_playbook: _job.yml
  vars:
    __slipway_job: bootstrap
