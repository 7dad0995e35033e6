---
- name: "{{ __run_next.title }}"
  ansible.builtin.set_fact:
    __run_pool_round: "{{ __run_step.round }}"
    __run_job_result: "{{ __decide_result }}"
    __run_failed_round: null
  no_log: true

- name: Take the pool's rounds
  block:
    - name: Take the first round
      ansible.builtin.include_tasks: _pool_round.yml
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: _record_failure.yml

    - name: Turn to what is left of it
      ansible.builtin.set_fact:
        __run_pool_round: "{{ __run_failed_round or __run_step.round | combine({'failed': true}) }}"

    - name: Delete the machines that have not joined
      ansible.builtin.include_tasks: _pool_round.yml

    - name: Stop the run
      ansible.builtin.fail:
        msg: Pool {{ __run_pool_round.pool }} keeps the machines that work.
      vars:
        __run_repeats_a_failure: true
  always:
    - name: Return to the job's plan
      ansible.builtin.set_fact:
        __decide_result: "{{ __run_job_result }}"  # noqa: var-naming[no-role-prefix]
      no_log: true
