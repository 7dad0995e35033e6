---
- name: Reboot nodes, a batch at a time
  ansible.builtin.import_playbook: _job.yml
  vars:
    __slipway_job: reboot
