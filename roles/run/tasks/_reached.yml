---
# Ansible would drop the coordinator with an unreachable delegate, and never release the lock.
- name: "{{ __run_title | default(__run_next.title) }}"
  ansible.builtin.fail:
    msg: "A host became unreachable. {{ __run_lost | map(attribute='msg') | join(' ') }}"
  when: __run_lost | length > 0
  vars:
    __run_lost: "{{ __run_result.results | default([]) | selectattr('unreachable', 'defined') }}"
