---
- name: Take a step. If it fails, the next is tried
  block:
    # A step sets `acted` as soon as it has done something that is worth waiting for.
    - name: Assume no effect
      ansible.builtin.set_fact:
        __run_effect: {acted: false, note: ""}

    - name: "{{ __run_repair.title }}"
      ansible.builtin.include_tasks: "_repair_{{ __run_repair.name }}.yml"

    - name: Note what it did
      ansible.builtin.set_fact:
        __run_taken: "{{ __run_taken + [__run_repair | combine(__run_effect)] }}"
  rescue:
    - name: Note that it failed, or was withheld
      ansible.builtin.set_fact:
        __run_taken: "{{ __run_taken + [__run_repair | combine(__run_effect, __run_ending)] }}"
      vars:
        __run_ending:
          withheld: "{{ ansible_failed_result.outcome if 'withheld' in ansible_failed_result else {} }}"
          failure: "{{ __run_cause }}"
      no_log: true
