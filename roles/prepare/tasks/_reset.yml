---
- name: Return the host to bare
  slipway.kube.node_reset:
    proof: "{{ __decide_work.proof }}"
