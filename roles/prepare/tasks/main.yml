---
# If the run is killed, or Ansible ends it, an earlier run's report must not stand for it.
- name: Report that the rollout is not finished  # noqa: run-once[task]
  slipway.kube.fleet_report:
    job: "{{ __prepare_rollout }}"
  vars:
    __prepare_rollout: "{{ hostvars[groups.__slipway_coordinators[0]].__observe_sorted.rollout }}"
  run_once: true
  when: __prepare_rollout | length > 0

- name: Leave out the hosts that have no work
  ansible.builtin.meta: end_host
  when: __decide_result.idle | default(false) or __decide_work.mode == 'none'

- name: Start afresh
  ansible.builtin.set_fact:
    __prepare_failure: ""
    __prepare_drift: {}

- name: Fetch, off the live path
  block:
    - name: Take the host's lock
      slipway.kube.node_step:
        action: take_lock
        arguments: "{{ __decide_work.lock }}"
      become: true
      when: __decide_work.lock is defined

    - name: Download and verify
      slipway.kube.node_downloads:
        downloads: "{{ __decide_work.downloads }}"
        images: "{{ __decide_work.images }}"
        validate: "{{ __decide_work.validate | default([]) | to_json }}"
      become: true
      when: __decide_work.mode in ('install', 'stage', 'adopt')
      register: __prepare_downloads

    # Its drift is repaired later, one node at a time.
    - name: Download, and compare a running node with its configuration
      slipway.kube.node_drift_check:
        downloads: "{{ __decide_work.downloads }}"
        work: "{{ __decide_work }}"
      become: true
      check_mode: "{{ ansible_check_mode or __decide_work.read_only | default(false) }}"
      when: __decide_work.mode == 'check_drift'
      register: __prepare_drift
  rescue:
    - name: Record the failure
      ansible.builtin.set_fact:
        __prepare_failure: "{{ ansible_failed_result.msg }}"

- name: See whether every host has its downloads  # noqa: run-once[task]
  slipway.kube.cluster_progress:
    coordinators: "{{ groups['__slipway_coordinators'] }}"
  register: __prepare_progress
  run_once: true
  no_log: true

- name: Leave out the hosts whose cluster cannot go on, or that had only a drift check
  ansible.builtin.meta: end_host
  when: >-
    __prepare_progress.clusters[__decide_cluster].failures | length > 0 or __prepare_failure | length > 0
    or (__decide_work.mode == 'check_drift' and __decide_work.api_addresses is undefined)

- name: Change the host
  become: true
  block:
    # Included, since a skipped task still costs a process for each host.
    - name: Do the host's kind of work
      ansible.builtin.include_tasks: "{{ __prepare_files[__decide_work.mode] }}"
      when: __decide_work.mode in __prepare_files

    - name: Pull images
      slipway.kube.node_images:
        versions: "{{ __decide_work.pull | default([]) }}"
        images: "{{ __decide_work.images | default({}) }}"
        control_plane: "{{ __decide_work.control_plane | default(true) }}"
        others: "{{ __decide_work.other_images | default([]) }}"
        mirrors: "{{ __observe_settings.settings.registry_mirrors }}"
      when: __decide_work.pull | default(__decide_work.other_images | default([])) | length > 0 and __decide_work.mode != 'check_drift'

    - name: Leave out the hosts whose load balancer stays as it is
      ansible.builtin.meta: end_host
      when: __decide_work.api_addresses is undefined or ansible_check_mode

    - name: Point the load balancer at the API servers
      slipway.kube.node_step:
        action: balance
        arguments:
          addresses: "{{ __decide_work.api_addresses }}"
  rescue:
    - name: Record the failure
      ansible.builtin.set_fact:
        __prepare_failure: "{{ ansible_failed_result.msg }}"
