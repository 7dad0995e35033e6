---
- name: Defragment etcd
  ansible.builtin.import_playbook: _job.yml
  vars:
    __slipway_job: defragment
