---
- name: Confirm that it is still needed and safe
  ansible.builtin.import_tasks: _confirm.yml

- name: Assume that the host is on
  ansible.builtin.set_fact:
    slipway_host_is_off: false  # noqa: var-naming[no-role-prefix]
  delegate_to: "{{ __run_repair.host }}"
  delegate_facts: true

- name: Assume that its power must be restored
  ansible.builtin.set_fact:
    __run_left_on: false

- name: Cut the power, and restore it
  vars:
    slipway_node: "{{ __run_repair.host }}"  # noqa: var-naming[no-role-prefix]
  block:
    - name: Run slipway_fence to cut the power
      ansible.builtin.include_tasks:
        file: "{{ __run_repair.fence }}"
        apply:
          delegate_to: localhost
          vars: {__slipway_hook: {node: "{{ __run_repair.host }}"}}
      vars:
        slipway_power: "off"  # noqa: var-naming[no-role-prefix]

    - name: Note whether the host is off
      ansible.builtin.set_fact:
        __run_left_on: "{{ not __run_is_off }}"
        __run_effect:
          acted: true
          note: "{{ '' if __run_is_off else 'It was not confirmed off, so it was not tainted.' }}"
      vars:
        __run_is_off: "{{ hostvars[__run_repair.host].slipway_host_is_off | bool }}"

    - name: Taint the Node out of service, and wait for its pods and volumes to be freed
      slipway.kube.cluster_repair:
        phase: taint
        arguments:
          host: "{{ __run_repair.host }}"
      when: not __run_left_on
      register: __run_tainted

    - name: Keep that for the report
      ansible.builtin.set_fact:
        __run_effect: {acted: true, note: "{{ __run_tainted.note }}"}
      when: not __run_left_on
  always:
    - name: Forget the confirmation
      ansible.builtin.set_fact:
        slipway_host_is_off: false  # noqa: var-naming[no-role-prefix]
      delegate_to: "{{ __run_repair.host }}"
      delegate_facts: true

    # Also after a failure, which may have come once the power was cut.
    - name: Run slipway_fence to restore the power
      ansible.builtin.include_tasks:
        file: "{{ __run_repair.fence }}"
        apply:
          delegate_to: localhost
          vars: {__slipway_hook: {node: "{{ __run_repair.host }}"}}
      vars:
        slipway_power: "on"  # noqa: var-naming[no-role-prefix]
      when: not __run_left_on

    - name: Forget any that came with the power
      ansible.builtin.set_fact:
        slipway_host_is_off: false  # noqa: var-naming[no-role-prefix]
      delegate_to: "{{ __run_repair.host }}"
      delegate_facts: true
