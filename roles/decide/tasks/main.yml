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

- name: Make the plan
  ansible.builtin.import_tasks: _first_plan.yml

- name: Give each host its work
  ansible.builtin.set_fact:
    __decide_work: "{{ item.value }}"
    __decide_cluster: "{{ __observe_cluster.name }}"
  delegate_to: "{{ item.key }}"
  delegate_facts: true
  loop: "{{ __decide_result.plan.work | dict2items }}"
  no_log: true
