---
- name: Ask the host
  block:
    - name: Gather unit states, journals, disk and memory
      slipway.kube.node_repair:
        action: evidence
        preface: "{{ __run_chosen.conditions[__run_repair.host] }}"
      delegate_to: "{{ __run_repair.host }}"
      become: true
      when: __run_repair.reachable
      register: __run_evidence
      no_log: true
  rescue:
    - name: Make do with the Node's conditions
      ansible.builtin.set_fact:
        __run_effect: {acted: false, note: "The host gave none."}

- name: Keep a copy on the controller
  slipway.kube.cluster_repair:
    phase: keep
    arguments:
      host: "{{ __run_repair.host }}"
      evidence: "{{ __run_evidence.evidence | default(__run_chosen.conditions[__run_repair.host]) }}"
      path: "{{ __run_evidence.path | default(none) }}"
  register: __run_kept

- name: Note where it is
  ansible.builtin.set_fact:
    __run_effect:
      acted: false
      note: "{{ [__run_effect.note, __run_kept.note] | select | join(' ') }}"
