---
- name: Check that the Node has gone silent too
  slipway.kube.cluster_step:
    step: "{{ __run_step.if_dead | combine({'cause': __run_result.msg}) }}"
    context: "{{ __run_context }}"
  register: __run_silent

- name: Try the host once more, since a reset stops the kubelet too
  slipway.kube.host_info:
  delegate_to: "{{ __run_step.host }}"
  become: true
  register: __run_tried
  no_log: true

- name: Leave no living host half reset
  ansible.builtin.fail:
    msg: "{{ __run_step.host }} answers again. It was {{ __run_result.msg }}"
  when: __run_tried.facts | length > 0

- name: Keep that for the report
  ansible.builtin.set_fact:
    __run_outcomes: "{{ __run_outcomes + [__run_silent.outcome] }}"
