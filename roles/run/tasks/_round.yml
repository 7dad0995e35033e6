---
- name: Observe the hosts again
  slipway.kube.host_info:
  loop: "{{ __run_round.observe }}"
  delegate_to: "{{ item }}"
  become: true
  register: __run_seen
  no_log: true

- name: Read health again, and choose the next steps
  slipway.kube.cluster_repair:
    phase: choose
    arguments:
      state: "{{ __run_round }}"
      seen: "{{ __run_seen.results | default([]) }}"
  register: __run_chosen

- name: Keep the choice for the report
  ansible.builtin.set_fact:
    __run_outcomes: "{{ __run_outcomes + [__run_chosen.outcome] }}"
    __run_taken: []

- name: Take each step
  ansible.builtin.include_tasks: _repair_step.yml
  loop: "{{ __run_chosen.due }}"
  loop_control:
    loop_var: __run_repair
    label: "{{ __run_repair.title }}"
  vars:
    __run_patient: "{{ __run_step.hosts[__run_repair.host] }}"

- name: Wait until the nodes are healthy
  slipway.kube.cluster_repair:
    phase: verify
    arguments:
      climbing: "{{ __run_chosen.climbing }}"
      taken: "{{ __run_taken }}"
  register: __run_verified

- name: Keep the outcome for the report
  ansible.builtin.set_fact:
    __run_outcomes: "{{ __run_outcomes + [__run_verified.outcome] }}"
    __run_round: "{{ __run_verified.round }}"

# This ends, because a round never takes a step twice.
- name: Take another round
  ansible.builtin.include_tasks: _round.yml
  when: __run_round.open | length > 0
