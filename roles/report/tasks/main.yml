---
- name: Put the outcomes into words, and write the report  # noqa: run-once[task]
  slipway.kube.fleet_report:
    job: >-
      {{ __slipway_job | default(__run_context.job)
         | mandatory('No job has run. For a report, import the playbook slipway.kube.status.') }}
  register: __report_fleet
  run_once: true

- name: Show the outcome
  ansible.builtin.debug:
    msg: "{{ __report_fleet.lines[__observe_cluster.name] }}"
  when: __report_fleet.lines[__observe_cluster.name] | length > 0

- name: Sum up  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ __report_fleet.table }}"
  run_once: true

- name: Hand the results to an AWX workflow's later jobs  # noqa: run-once[task]
  ansible.builtin.set_stats:
    data: "{{ __report_fleet.stats }}"
    aggregate: false
  run_once: true

- name: Hand them to the plays that follow  # noqa: run-once[task]
  ansible.builtin.set_fact:
    report_results: "{{ __report_fleet.stats.slipway_results }}"
  delegate_to: localhost
  delegate_facts: true
  run_once: true

- name: Leave out the clusters that have succeeded
  ansible.builtin.meta: end_role
  when: __report_fleet.failures[__observe_cluster.name] | length == 0

- name: Fail if anything is left undone
  ansible.builtin.fail:
    msg: "{{ __report_fleet.failures[__observe_cluster.name] }}"
  vars:
    __report_repeats_a_failure: true
