---
- name: Renew the certificates
  ansible.builtin.import_playbook: _job.yml
  vars:
    __slipway_job: renew_certificates
