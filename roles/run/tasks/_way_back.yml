---
- name: Take the step, unless its host is lost
  when: __run_next.host not in __run_left_behind
  block:
    - name: Take the step
      ansible.builtin.include_tasks: "{{ __run_next.runner }}.yml"
  rescue:
    - name: Stop going back
      ansible.builtin.fail:
        msg: "{{ __run_next.title }}: {{ ansible_failed_result.msg | default('') }} {{ __run_attempt.to_finish }}"
      when: ansible_failed_result.lost is undefined

    - name: Go on without that host
      ansible.builtin.set_fact:
        __run_left_behind: "{{ __run_left_behind + [__run_next.host] }}"
