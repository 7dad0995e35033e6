---
slipway_version: v1.32.3
slipway_runtime_source: distribution
slipway_api_endpoint: 10.77.0.11:6443
slipway_address: 10.77.0.0/24
slipway_cni_manifests: "{{ lookup('ansible.builtin.env', 'MOLECULE_SCENARIO_DIRECTORY') }}/files/network.yml"
