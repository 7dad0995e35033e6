---
# Shared by the scenarios. tests/tools/molecule.sh starts the lab.
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${ANSIBLE_INVENTORY}
        - --extra-vars=@${MOLECULE_SCENARIO_DIRECTORY}/vars/main.yml
  playbooks:
    converge: ../converge.yml
    verify: ../verify.yml
scenario:
  test_sequence: [converge, idempotence, verify]
