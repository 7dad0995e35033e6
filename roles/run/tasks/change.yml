---
- name: Change nodes, which roll themselves back if it fails
  block:
    - name: Apply the configuration
      ansible.builtin.include_tasks: _configure.yml
      vars:
        __run_title: "{{ __run_next.title }}"
        __run_hosts: "{{ __run_step.hosts }}"
        __run_wanted: "{{ hostvars[item].__decide_work }}"
      when: __run_step.configuration | default(false)

    - name: "{{ __run_next.title ~ ', with the new settings of kubeadm' }}"
      slipway.kube.node_settings:
        wanted: "{{ hostvars[item].__decide_work.settings | to_json }}"
        timeout: "{{ __run_step.checks.timeout }}"
      loop: "{{ __run_side_by_side }}"
      loop_control: {index_var: __run_turn, label: "{{ __run_turn_label }}"}
      vars:
        __run_batch: "{{ __run_step.hosts if __run_step.settings | default(false) else [] }}"
      delegate_to: "{{ item }}"
      become: true

    - name: "{{ __run_next.title }}"
      slipway.kube.cluster_step:
        step: "{{ __run_step.release }}"
        context: "{{ __run_context }}"
      when: __run_step.release is defined
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: _record_failure.yml

    - name: Count the nodes that are as they were
      ansible.builtin.set_fact:
        __run_rolled_back: >-
          {{ __run_failures[-1].results | default([]) | selectattr('code', 'defined')
             | selectattr('code', '==', 'rolled_back') | list | length }}
      # Unless only kubeadm's settings went back, and the configuration before them stays.
      when: not __run_step.configuration | default(false) or __run_result | default({}) is failed

    - name: Return the drained nodes to service, if none is left half changed
      ansible.builtin.import_tasks: _return.yml
      when:
        - __run_step.verify_undone is mapping
        - __run_failures[-1] | slipway.kube.batch_is_whole(__run_step.hosts, __run_half_done)
      vars:
        __run_half_done: >-
          {{ __run_step.settings | default(false) and __run_step.configuration
             and __run_result | default({}) is failed }}

    - name: Stop the rollout
      ansible.builtin.fail:
        msg: >-
          No further node was changed. Earlier batches keep the change, and so does any node of this one on which it
          worked.
