---
- name: Read the variables
  slipway.kube.host_settings:
    job: "{{ observe_job }}"
  register: __observe_settings
  no_log: true

- name: Sort the hosts into clusters  # noqa: run-once[task]
  slipway.kube.cluster_coordinators:
    job: "{{ observe_job }}"
  register: __observe_sorted
  run_once: true

- name: Choose a coordinator for each cluster
  ansible.builtin.add_host:
    name: "{{ item.coordinator }}"
    groups: __slipway_coordinators
    __observe_cluster: "{{ item }}"
  loop: "{{ __observe_sorted.clusters }}"
  loop_control:
    label: "{{ item.name }}"
  changed_when: false

# Ansible starts a process even for a task that it skips, but none for `meta`.
- name: Leave out the hosts that the job need not read
  ansible.builtin.meta: end_role
  when: not __observe_settings.observe

- name: Observe the host
  slipway.kube.host_info:
    mirror: "{{ __observe_settings.mirror or omit }}"
    survey: "{{ __observe_settings.survey or omit }}"
  become: true
  register: __observe_host
  no_log: true

- name: Leave out the hosts that have the usual sudo
  ansible.builtin.meta: end_role
  when: not __observe_host.sudo_rs | default(false)

- name: Know the password prompt of sudo-rs from here on  # noqa: var-naming[no-role-prefix]
  ansible.builtin.set_fact:
    ansible_become_method: slipway.kube.sudo
