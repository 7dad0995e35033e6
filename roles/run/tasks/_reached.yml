---
# Ansible would drop the driver with an unreachable delegate, and never release the lock.
- name: Stay in touch with {{ __run_step.host }}
  ansible.builtin.fail:
    msg: "{{ __run_step.host }} is unreachable. {{ __run_result.msg | default('') }}"
  when: __run_result is unreachable
