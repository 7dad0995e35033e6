---
- name: Start afresh
  ansible.builtin.set_fact:
    __prepare_failure: ""
    __prepare_drifted: false

- name: Leave out the hosts that have no work
  ansible.builtin.meta: end_host
  when: __decide_work.mode == 'none'

- name: Fetch, off the live path
  when: __decide_work.mode != 'reset'
  block:
    - name: Download and verify
      slipway.kube.node_downloads:
        downloads: "{{ __decide_work.downloads }}"
        images: "{{ __decide_work.images }}"
        validate: "{{ __decide_work.validate | default([]) | to_json }}"
      become: true
      register: __prepare_downloads
  rescue:
    - name: Record the failure
      ansible.builtin.set_fact:
        __prepare_failure: "{{ ansible_failed_result.msg }}"

- name: See whether every host has its downloads  # noqa: run-once[task]
  slipway.kube.cluster_progress:
    drivers: "{{ groups['__slipway_drivers'] }}"
  register: __prepare_progress
  run_once: true
  no_log: true

- name: Change the host
  when: __prepare_progress.clusters[__decide_cluster].failures | length == 0
  become: true
  block:
    - name: Do the host's work
      ansible.builtin.include_tasks: "{{ __decide_work.mode }}.yml"
  rescue:
    - name: Record the failure
      ansible.builtin.set_fact:
        __prepare_failure: "{{ ansible_failed_result.msg }}"
