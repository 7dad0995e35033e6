---
# If the run is killed, or Ansible ends it, an earlier run's report must not stand for it.
- name: Report that the rollout is not finished  # noqa: run-once[task]
  slipway.kube.fleet_report:
    job: "{{ __prepare_rollout }}"
  vars:
    __prepare_rollout: "{{ hostvars[groups.__slipway_drivers[0]].__observe_sorted.rollout }}"
  run_once: true
  when: __prepare_rollout | length > 0

- name: Start afresh
  ansible.builtin.set_fact:
    __prepare_failure: ""
    __prepare_survey: {}

- name: Leave out the hosts that have no work
  ansible.builtin.meta: end_host
  when: __decide_work.mode == 'none'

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
      check_mode: "{{ ansible_check_mode or __decide_work.read_only | default(false) }}"
      when: __decide_work.downloads is defined
      register: __prepare_downloads
      changed_when: __prepare_downloads is changed and not __decide_work.read_only | default(false)

    - name: Look for updates, and download them
      slipway.kube.node_os:
        phase: survey
        update: "{{ __decide_work['update'] | to_json }}"
      become: true
      when: __decide_work.mode == 'survey_os'
      register: __prepare_os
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
  when: __prepare_progress.clusters[__decide_cluster].failures | length == 0 and __prepare_failure | length == 0
  become: true
  block:
    # Running nodes are only compared. Their drift is repaired later, one node at a time.
    - name: Configure the host
      when: __decide_work.mode in ['install', 'compare', 'survey']
      check_mode: "{{ ansible_check_mode or __decide_work.mode != 'install' }}"
      ansible.builtin.import_tasks: configure.yml

    - name: Compare kubeadm's files with the settings
      slipway.kube.node_settings:
        wanted: "{{ __decide_work.settings | to_json }}"
      check_mode: true
      when: __decide_work.settings | default(none) is mapping
      register: __prepare_settings
      changed_when: __prepare_settings is changed and not __decide_work.read_only | default(false)

    - name: Record how the host differs
      ansible.builtin.set_fact:
        __prepare_survey:
          packages: "{{ __prepare_packages.lacking | default(false) }}"
          osc: "{{ __prepare_osc | dict2items | rejectattr('key', 'in', ['diff', 'invocation']) | items2dict }}"
          settings:
            files: "{{ __prepare_settings.files | default([]) }}"
            edited: "{{ __prepare_settings.edited | default([]) }}"
          os: "{{ __prepare_os.survey | default({}) }}"
      when: __decide_work.mode in ['compare', 'survey', 'survey_os']

    - name: Pull images
      slipway.kube.node_images:
        versions: "{{ __decide_work.pull }}"
        images: "{{ __decide_work.images }}"
        control_plane: "{{ __decide_work.control_plane }}"
        others: "{{ __decide_work.other_images | default([]) }}"
        mirrors: "{{ __observe_settings.settings.registry_mirrors }}"
      when: __decide_work.pull | default([]) | length > 0

    - name: Point the load balancer at the API servers
      slipway.kube.node_step:
        action: balance
        arguments:
          addresses: "{{ __decide_work.api_addresses }}"
      when: __decide_work.api_addresses is defined and not ansible_check_mode

    - name: Return the host to bare
      slipway.kube.node_reset:
      when: __decide_work.mode == 'reset'
  rescue:
    - name: Record the failure
      ansible.builtin.set_fact:
        __prepare_failure: "{{ ansible_failed_result.msg }}"
