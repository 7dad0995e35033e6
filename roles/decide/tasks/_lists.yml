---
- name: List each pool's machines
  ansible.builtin.include_tasks: _list.yml
  loop: "{{ __observe_settings.pools | map(attribute='name') }}"
  loop_control:
    loop_var: __decide_pool
    index_var: __decide_index
