---
# A host that is not a node yet, so nothing depends on it.
- name: Stop the kubelet of an unfinished join
  slipway.kube.kubeadm:
    command: abandon
    version: "{{ __decide_work.version }}"
  when: __decide_work.unfinished

- name: Configure the host
  ansible.builtin.import_tasks: configure.yml

- name: Fetch the images
  ansible.builtin.import_tasks: stage.yml
