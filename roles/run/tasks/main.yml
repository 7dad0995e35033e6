---
- name: Leave out the clusters for which the plan is all
  ansible.builtin.meta: end_role
  when: __decide_result.idle

- name: Wait for the cluster's wave, and plan anew
  ansible.builtin.include_tasks: _turn.yml
  when: __observe_cluster.waits

- name: Plan again, if the hosts' work was a drift check
  ansible.builtin.include_tasks: _plan_again.yml
  when: __decide_result.plan.again

- name: See which steps are due
  slipway.kube.cluster_progress:
    coordinators: ["{{ inventory_hostname }}"]
  register: __run_progress

- name: Start afresh
  ansible.builtin.set_fact:
    __run_context: "{{ __decide_result.context }}"
    __run_due: "{{ __run_progress.clusters[__decide_cluster].due }}"
    __run_failures: []
    __run_outcomes: []
    __run_rolled_back: 0
  no_log: true

- name: Show the steps that would be taken
  ansible.builtin.debug:
    msg: "{{ ['The steps for cluster ' ~ __decide_cluster ~ ', in order:'] + __run_due | map(attribute='title') }}"
  when: ansible_check_mode and __run_due | length > 0
  changed_when: true

- name: Carry out the plan
  when: not ansible_check_mode and __run_wave.held | default('') | length == 0
  block:
    - name: Take each step
      # Ansible reads this name again for a nested import, without host variables, so it comes from the loop.
      ansible.builtin.include_tasks: "{{ __run_next.runner }}.yml"
      loop: "{{ __run_due }}"
      loop_control:
        loop_var: __run_next
        index_var: __run_index
        label: "{{ __run_next.title }}"
      vars:
        __run_step: "{{ __decide_result.plan.steps[__run_next.index] }}"
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: _record_failure.yml
  always:
    - name: Release the locks, where they can be reached
      block:
        - name: Release the hosts' locks
          slipway.kube.node_step:
            action: release_lock
            arguments:
              holder: "{{ __run_context.holder }}"
          loop: "{{ __run_context.host_locks }}"
          delegate_to: "{{ item }}"
          become: true
          failed_when: false  # A host that is lost has been reported, and its lock expires.

        - name: Release the lock
          slipway.kube.cluster_run:
            action: release
            context: "{{ __run_context }}"
          when: __run_context.kept is not none
      rescue:
        - name: Record that the lock is left
          ansible.builtin.import_tasks: _record_failure.yml

- name: Prove the cluster, for the waves that follow
  ansible.builtin.include_tasks: _soak.yml
  when:
    - __observe_cluster.soaks
    - __run_wave.held | default('') | length == 0
    - (__decide_result.plan.problems + __run_failures + __run_progress.clusters[__decide_cluster].failures) | length == 0
    - __decide_result.plan.skipped | length == 0

- name: Make the cluster's record
  slipway.kube.cluster_report:
    started: "{{ __run_progress.now }}"
    run:
      progress: "{{ __run_progress.clusters[__decide_cluster] }}"
      failed_tasks: "{{ __run_failures }}"
      outcomes: "{{ __run_outcomes }}"
      held: "{{ __run_wave.held | default('') }}"
      rolled_back: "{{ __run_rolled_back }}"
  register: __run_record
  no_log: true
