---
- name: See how the earlier clusters went
  slipway.kube.cluster_wave:
  register: __run_wave

- name: Plan anew, since the cluster was not locked meanwhile
  when: __run_wave.held | length == 0 and __decide_result.plan.problems | length == 0
  block:
    - name: Keep what the hosts were staged for
      ansible.builtin.set_fact:
        __run_first_plan:
          basis: "{{ __decide_result.facts.basis }}"
          again: "{{ __decide_result.plan.again }}"

    - name: Observe and decide
      ansible.builtin.include_role:
        name: slipway.kube.decide
        tasks_from: _first_plan
      vars:
        decide_job: "{{ __decide_result.context.job }}"
        __decide_turn: true
        __decide_drift_checked: "{{ __run_first_plan.again }}"
