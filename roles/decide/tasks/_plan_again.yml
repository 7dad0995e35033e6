---
- name: Add the control plane's machines to the inventory
  slipway.kube.machine_host:
    host: "{{ item }}"
  loop: "{{ __decide_result.hosts }}"
  changed_when: false
  no_log: true

- name: Plan
  ansible.builtin.import_tasks: _plan.yml
  vars:
    __decide_wanted: "{{ __decide_result.plan.observe }}"
    __decide_waits: "{{ __decide_result.plan.await_work }}"

# This ends, because a plan asks again only for a host that it has not seen, or not waited for.
- name: Plan again, while the plan asks for more hosts
  ansible.builtin.include_tasks: _plan_again.yml
  when: __decide_result.plan.observe | length > 0
