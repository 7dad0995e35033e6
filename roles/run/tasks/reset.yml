---
- name: "{{ __run_next.title }}"
  slipway.kube.node_reset:
    proof: "{{ __run_step.proof }}"
  delegate_to: "{{ __run_step.host }}"
  become: true
  register: __run_result
  failed_when: __run_result is failed and not (__run_result.lost is defined and __run_step.if_dead is mapping)

- name: Go on without a host that has died
  ansible.builtin.include_tasks: _dead.yml
  when: __run_result.lost is defined
