---
# A host that is not a node yet, so nothing depends on it.
- name: Configure the host
  ansible.builtin.import_tasks: configure.yml

- name: Fetch the images
  ansible.builtin.import_tasks: stage.yml
