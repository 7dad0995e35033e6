---
- name: Put the outcome into words
  slipway.kube.cluster_report:
    job: "{{ __run_context.job }}"
    cluster: "{{ __decide_cluster }}"
    summary: "{{ __decide_result.plan.summary }}"
    warnings: "{{ __decide_result.plan.warnings }}"
    problems: "{{ __decide_result.plan.problems }}"
    shortfalls: "{{ __decide_result.plan.shortfalls }}"
    progress: "{{ __run_progress.clusters[__decide_cluster] }}"
    failed_tasks: "{{ __run_failures }}"
    outcomes: "{{ __run_outcomes }}"
  register: __report_words

- name: Show the outcome
  ansible.builtin.debug:
    msg: "{{ __report_words.lines }}"
  when: __report_words.lines | length > 0

- name: Fail if anything is left undone
  ansible.builtin.fail:
    msg: "{{ __report_words.failure }}"
  when: __report_words.failure | length > 0
