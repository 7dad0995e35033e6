---
- name: "{{ __run_next.title }}"
  slipway.kube.node_adoption:
    action: take_over
    arguments: "{{ {'takeover': __run_step.hosts[item]} | to_json }}"
  loop: "{{ __run_side_by_side }}"
  loop_control: {index_var: __run_turn, label: "{{ __run_turn_label }}"}
  vars:
    __run_batch: "{{ __run_step.hosts }}"
  delegate_to: "{{ item }}"
  become: true
