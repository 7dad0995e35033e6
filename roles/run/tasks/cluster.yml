---
- name: "{{ __run_next.title }}"
  slipway.kube.cluster_step:
    step: "{{ __run_step }}"
    context: "{{ __run_context }}"
  register: __run_taken

- name: Keep the outcome for the report
  ansible.builtin.set_fact:
    __run_outcomes: "{{ __run_outcomes + [__run_taken.outcome] }}"
  when: __run_taken.outcome is defined
