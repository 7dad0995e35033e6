---
provider_lab: "{{ lookup('env', 'SLIPWAY_LAB_COMMAND') }}"
provider_tag: "{{ provider_pool.cluster }}/{{ provider_pool.name }}"
