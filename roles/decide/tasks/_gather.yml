---
- name: Choose the backup, and check it
  slipway.kube.node_step:
    action: fetch_backup
    arguments: {}
  delegate_to: "{{ __observe_settings.settings.backup_host or inventory_hostname }}"
  become: true  # Only for an upgrade's snapshot.
  when:
    - __observe_settings.restores
    - __observe_settings.problems | length == 0
  register: __decide_fetched
  failed_when: false  # The plan reports it.
  no_log: true

- name: See whether the backup can go on the fresh hosts
  ansible.builtin.include_tasks: _fresh_hosts.yml
  when: __decide_fetched.value.fresh | default([]) | length > 0

- name: Ask the providers
  ansible.builtin.import_tasks: _lists.yml
