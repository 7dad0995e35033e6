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
    # Running nodes are only compared. Their drift is repaired later, one node at a time.
    - name: Configure the host
      when: __decide_work.mode in ['install', 'compare']
      check_mode: "{{ ansible_check_mode or __decide_work.mode == 'compare' }}"
      ansible.builtin.import_tasks: configure.yml

    - name: Record any drift
      ansible.builtin.set_fact:
        __prepare_drifted: "{{ __prepare_packages is changed or __prepare_osc is changed }}"
      when: __decide_work.mode == 'compare'

    - name: Pull images
      slipway.kube.node_images:
        versions: "{{ __decide_work.pull }}"
        images: "{{ __decide_work.images }}"
        control_plane: "{{ __decide_work.control_plane }}"
        mirrors: "{{ __observe_settings.settings.registry_mirrors }}"
      when: __decide_work.pull | default([]) | length > 0

    - name: Return the host to bare
      slipway.kube.node_reset:
      when: __decide_work.mode == 'reset'
  rescue:
    - name: Record the failure
      ansible.builtin.set_fact:
        __prepare_failure: "{{ ansible_failed_result.msg }}"
