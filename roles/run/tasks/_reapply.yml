---
- name: Download what the host has lost
  slipway.kube.node_downloads:
    downloads: "{{ __run_patient.work.downloads }}"
    images: "{{ __run_patient.work.images }}"
    validate: "{{ [] | to_json }}"
  delegate_to: "{{ __run_repair.host }}"
  become: true
  register: __run_downloads

- name: Install the packages and CNI plugins that it has lost
  slipway.kube.node_packages:
    programs: "{{ __run_patient.work.programs }}"
    cni_plugins: "{{ __run_patient.work.cni_plugins or omit }}"
  delegate_to: "{{ __run_repair.host }}"
  become: true

- name: Put back the configuration that it last accepted
  slipway.kube.node_repair:
    action: reapply
  delegate_to: "{{ __run_repair.host }}"
  become: true
  register: __run_result
