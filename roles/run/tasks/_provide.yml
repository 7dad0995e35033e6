---
- name: Note what a failure would be about
  ansible.builtin.set_fact:
    __run_providing:
      title: "{{ __run_next.title }}: "
      shown: "{{ not __run_step.pool.uses_no_log }}"

- name: "{{ __run_next.title }}"
  ansible.builtin.include_role:
    name: "{{ __run_step.pool.provider }}"
    tasks_from: "{{ __run_next.runner }}"
    apply:
      delegate_to: localhost
      vars: {__slipway_hook: {}}
      # User-data holds a token.
      no_log: "{{ __run_next.runner == 'create' }}"
  loop: "{{ range(__run_machines | length) | list }}"
  loop_control:
    loop_var: __run_number
  vars:
    provider_pool: "{{ __run_step.pool }}"  # noqa: var-naming[no-role-prefix]
    provider_machine: "{{ __run_machines[__run_number] }}"  # noqa: var-naming[no-role-prefix]

- name: Note that the provider has finished
  ansible.builtin.set_fact:
    __run_providing: {}
