---
- name: Download what the host has lost
  slipway.kube.node_downloads:
    downloads: "{{ __run_patient.work.downloads }}"
    images: "{{ __run_patient.work.images }}"
    validate: "{{ [] | to_json }}"
  delegate_to: "{{ __run_rung.host }}"
  become: true
  register: __run_downloads

- name: Configure the host
  vars:
    __run_title: Apply the host's configuration
    __run_configurations: "{{ {__run_rung.host: {'new': __run_patient.work}} }}"
    __run_side: new
    __run_sandboxes: "{{ __run_downloads.sandbox_config }}"
  ansible.builtin.import_tasks: _configure.yml
