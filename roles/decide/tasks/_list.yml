---
- name: Ask the provider
  vars:
    provider_pool: "{{ __observe_settings.pools[__decide_index] }}"  # noqa: var-naming[no-role-prefix]
  block:
    - name: Forget the last list
      ansible.builtin.set_fact:
        provider_machines: null  # noqa: var-naming[no-role-prefix]

    - name: List the machines of pool {{ __decide_pool }}
      ansible.builtin.include_role:
        name: "{{ provider_pool.provider }}"
        tasks_from: list
        apply:
          delegate_to: localhost
          vars: {__slipway_hook: {}}
          check_mode: false

    - name: Keep the list
      ansible.builtin.set_fact:
        __decide_listed: "{{ dict(__decide_listed | default({}), **{__decide_pool: {'machines': provider_machines}}) }}"
      no_log: true
  rescue:
    - name: Keep the failure for the plan
      ansible.builtin.set_fact:
        __decide_listed: "{{ dict(__decide_listed | default({}), **{__decide_pool: {'failure': __decide_cause}}) }}"
      vars:
        __decide_hidden: "{{ ansible_failed_task.no_log | default(false) is true }}"
        __decide_cause: >-
          {{ {} if __decide_hidden and 'host_lost' not in ansible_failed_result else ansible_failed_result }}
      no_log: true
