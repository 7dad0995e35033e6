---
- name: Pass the gate
  block:
    - name: Soak, and check the cluster's health
      slipway.kube.cluster_run:
        action: soak
        arguments: "{{ __decide_result.facts.soak }}"
        context: "{{ __run_context }}"
      vars:
        __run_soaks: true

    - name: Run slipway_after_wave
      ansible.builtin.include_tasks:
        file: "{{ __run_next.path }}"
        apply:
          delegate_to: localhost
          vars: {__slipway_hook: {}}
      loop: "{{ [{'path': __decide_result.facts.after_wave}] | selectattr('path') }}"
      loop_control:
        loop_var: __run_next
      vars:
        slipway_cluster: "{{ __decide_cluster }}"  # noqa: var-naming[no-role-prefix]
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: _record_failure.yml
