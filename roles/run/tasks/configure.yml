---
- name: Repair one host's drift
  vars:
    __run_title: "{{ __run_next.title }}"
    __run_configurations: "{{ {__run_next.host: {'new': hostvars[__run_next.host].__decide_work}} }}"
    __run_side: new
  ansible.builtin.import_tasks: _configure.yml
