---
- name: Fetch the backup from its host
  slipway.kube.node_step:
    action: fetch_backup
    arguments: {}
  delegate_to: "{{ __observe_settings.settings.backup_host or inventory_hostname }}"
  when:
    - decide_job == 'restore'
    - __observe_settings.settings.backup_host is string
    - __observe_settings.problems | length == 0
  register: __decide_fetched
  failed_when: false  # The plan reports it.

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
