---
- name: Change nodes, which roll themselves back if it fails
  block:
    - name: Apply the configuration
      ansible.builtin.include_tasks: _configure.yml
      vars:
        __run_title: "{{ __run_next.title }}"
        __run_configurations: "{{ {__run_next.host: {'new': hostvars[__run_next.host].__decide_work}} }}"
        __run_side: new
      when: __run_step.configuration | default(false)

    - name: "{{ __run_next.title ~ ', with the new settings of kubeadm' }}"
      slipway.kube.node_settings:
        wanted: "{{ hostvars[__run_next.host].__decide_work.settings | to_json }}"
        timeout: "{{ __run_step.checks.timeout }}"
      delegate_to: "{{ __run_next.host | default(inventory_hostname) }}"
      become: true
      when: __run_step.settings | default(false)

    - name: "{{ __run_next.title }}"
      slipway.kube.cluster_step:
        step: "{{ __run_step.release }}"
        context: "{{ __run_context }}"
      when: __run_step.release is defined
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: _record_failure.yml

    - name: Return the drained nodes to service, if none is left half changed
      ansible.builtin.import_tasks: _return.yml
      when:
        - __run_step.verify_undone is mapping
        - "'rolled_back' in __run_results | selectattr('code', 'defined') | map(attribute='code')"
      vars:
        __run_results: "{{ [__run_failures[-1]] + __run_failures[-1].results | default([]) }}"

    - name: Stop the rollout
      ansible.builtin.fail:
        msg: No further node was changed.
