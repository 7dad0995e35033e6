---
- name: Switch the drained nodes, or put them back as they were
  block:
    - name: "{{ __run_next.title }}"
      slipway.kube.node_switch:
        switch: "{{ __run_step.hosts[item] }}"
        kept: "{{ __run_step.kept[item] }}"
        work: "{{ __run_step.configurations[item].new | default({}) }}"
        sandbox: "{{ hostvars[item].__prepare_downloads.sandbox_config }}"
      loop: "{{ __run_side_by_side }}"
      loop_control: {index_var: __run_turn, label: "{{ __run_turn_label }}"}
      vars:
        __run_batch: "{{ __run_step.hosts }}"
      delegate_to: "{{ item }}"
      become: true

    - name: Wait until the nodes and their DaemonSet pods are Ready on the new version
      slipway.kube.cluster_step:
        step: "{{ __run_step.verify }}"
        context: "{{ __run_context }}"
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: _record_failure.yml

    - name: Go back, on the other hosts too if one is lost
      block:
        - name: Restore the kubelet's files, and the document that the node last accepted
          slipway.kube.kubelet_state:
            state: restored
            switch: "{{ __run_step.hosts[item] }}"
          loop: "{{ __run_side_by_side }}"
          loop_control: {index_var: __run_turn, label: "{{ __run_turn_label }}"}
          vars:
            __run_batch: "{{ __run_step.hosts }}"
          delegate_to: "{{ item }}"
          become: true
          register: __run_restored
      always:
        - name: Apply the old configuration, where no document was kept
          ansible.builtin.import_tasks: _apply.yml
          vars:
            __run_back: >-
              {{ __run_restored.results | default([]) | selectattr('back', 'defined') | selectattr('back')
                 | map(attribute='item') }}
            __run_hosts: "{{ __run_step.configurations | reject('in', __run_back) | list }}"
            __run_wanted: "{{ __run_step.configurations[item].old }}"
            __run_title: Switch back

    - name: Count the nodes that are as they were
      ansible.builtin.set_fact:
        __run_rolled_back: "{{ __run_step.hosts | length }}"

    - name: Return the nodes to service
      ansible.builtin.import_tasks: _return.yml

    - name: Stop the rollout
      ansible.builtin.fail:
        msg: "{{ __run_step.hosts | join(', ') }} went back to the old kubelet, flags, configuration and checkpoints."
