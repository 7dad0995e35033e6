---
- name: Pull images
  slipway.kube.node_images:
    versions: "{{ __decide_work.pull }}"
    images: "{{ __decide_work.images }}"
    control_plane: "{{ __decide_work.control_plane }}"
  when: __decide_work.pull | length > 0
