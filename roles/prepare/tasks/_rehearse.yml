---
- name: Have kubeadm rehearse the static pods
  slipway.kube.node_adoption:
    action: rehearse
    arguments: "{{ __decide_work.rehearsal | to_json }}"
  when: __decide_work.rehearsal is defined
  register: __prepare_rehearsed
  no_log: true

- name: Record what it would write
  ansible.builtin.set_fact:
    __prepare_drift:
      rehearsed: "{{ __prepare_rehearsed.found | default({}) }}"
  no_log: true
