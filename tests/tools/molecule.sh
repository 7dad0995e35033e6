#!/usr/bin/env bash
# Runs each named scenario inside a lab of its own. Molecule cannot make the lab: it must run in the lab's network.
set -euo pipefail
lab=tests/lab/lab

scenario() {
  $lab up "${@:2}"
  trap '$lab down' EXIT
  $lab run -- molecule test --scenario-name "$1" </dev/null
  $lab down
  trap - EXIT
}

export MOLECULE_GLOB='extensions/molecule/*/molecule.yml' ANSIBLE_DISPLAY_SKIPPED_HOSTS=false
for name; do
  case $name in
    default) scenario default --control-planes 3 --workers 1 ;;
    *) scenario "$name" --control-planes 1 --workers 0 ;;
  esac
done
