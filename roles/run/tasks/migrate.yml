---
- name: "{{ __run_next.title }}"
  slipway.kube.kubeadm:
    command: upgrade_node
    version: "{{ __run_own.version }}"
    ignore_preflight_errors: "{{ __run_own.ignore_preflight_errors }}"
    patches: "{{ __run_own.patches | default(omit, true) }}"
    kept: "{{ __run_own.kept | to_json if __run_own.kept else omit }}"
  loop: "{{ __run_side_by_side }}"
  loop_control: {index_var: __run_turn, label: "{{ __run_turn_label }}"}
  vars:
    __run_batch: "{{ __run_next.nodes }}"
    __run_own: "{{ __run_step.hosts[item] }}"
  delegate_to: "{{ item }}"
  become: true
