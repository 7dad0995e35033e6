---
- name: "{{ __run_next.title }}"
  ansible.builtin.set_fact:
    __run_attempt: "{{ __run_step }}"
    __run_left_behind: []
  no_log: true

- name: Take the steps, or the way back
  block:
    - name: Take each step of the attempt
      ansible.builtin.include_tasks: "{{ __run_inner[0].runner }}.yml"
      # Ansible would include an item that two clusters have alike only once, at the first one's place.
      loop: "{{ __run_attempt.steps | product([__decide_cluster]) }}"
      loop_control:
        loop_var: __run_inner
        label: "{{ __run_inner[0].title }}"
      vars:
        __run_next: "{{ __run_inner[0] }}"
        __run_step: "{{ __run_inner[0] }}"
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: _record_failure.yml

    - name: Take each step of the way back
      ansible.builtin.include_tasks: _way_back.yml
      loop: "{{ __run_attempt.way_back | product([__decide_cluster]) }}"
      loop_control:
        loop_var: __run_inner
        label: "{{ __run_inner[0].title }}"
      vars:
        __run_next: "{{ __run_inner[0] }}"
        __run_step: "{{ __run_inner[0] }}"

    - name: Count the hosts that are as they were
      ansible.builtin.set_fact:
        __run_rolled_back: "{{ __run_attempt.way_back | map(attribute='host') | difference(__run_left_behind) | length }}"

    - name: Stop the rollout
      ansible.builtin.fail:
        msg: "{{ __run_attempt.undone }}{{ __run_but if __run_left_behind else '' }}"
      vars:
        __run_but: " But {{ __run_left_behind | join(', ') }} could not be reached. {{ __run_attempt.to_finish }}"
