---
- name: Start none of the user's tasks if the lock is lost
  slipway.kube.cluster_run:
    action: stop_if_lost

- name: "{{ __run_next.title }}"
  ansible.builtin.include_tasks:
    file: "{{ __run_next.path }}"
    apply:
      delegate_to: localhost
      vars: {__slipway_hook: {}}
  vars:
    slipway_batch: "{{ __run_next.batch }}"  # noqa: var-naming[no-role-prefix]
