---
- name: Start none of the user's tasks if the lock is lost
  slipway.kube.cluster_run:
    action: stop_if_lost

- name: Run the user's tasks on the node
  block:
    - name: "{{ __run_next.title }}"
      ansible.builtin.include_tasks:
        file: "{{ __run_next.path }}"
        apply:
          delegate_to: "{{ __run_next.host }}"
          vars: {__slipway_hook: {node: "{{ __run_next.host }}"}}
      vars:
        slipway_node: "{{ __run_next.host }}"  # noqa: var-naming[no-role-prefix]
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: _record_failure.yml

    - name: Stop the rollout
      ansible.builtin.fail:
        msg: "{{ __run_step.failure }}"
