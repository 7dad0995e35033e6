#!/usr/bin/env bash
# Runs ansible-lint and ansible-test sanity, on a copy: both want a real ansible_collections/slipway/kube folder.
set -euo pipefail

tools=$PWD/.venv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
copy=$scratch/ansible_collections/slipway/kube
mkdir -p "$copy"
# As in the tarball, without the link that makes the repository an AWX project: sanity allows no link to a folder.
git ls-files --cached --others --exclude-standard -z -- . ':!playbooks/collections' |
  tar --null --files-from=- --ignore-failed-read -c | tar -x -C "$copy"
cd "$copy"
git init --quiet
export PATH=$tools/bin:$PATH ANSIBLE_COLLECTIONS_PATH=$scratch ANSIBLE_COLLECTIONS_SCAN_SYS_PATH=false

ansible-lint --offline --profile production --strict </dev/null

# ansible-test would fetch get-pip.py from Ansible's own site. With this in its cache, a package index is enough.
export HOME=$tools/sanity
pip=$(python -c 'from ansible_test._internal.python_requirements import get_venv_packages as p
from ansible_test._internal.host_configs import NativePythonConfig as c
print(p(c(version="3.11"))["pip"].replace(".", "_"))')
install -D -m 644 tests/tools/get_pip.py "$HOME/.ansible/test/cache/get_pip_$pip.py"
ansible-test sanity --python "$(python -c 'import sys; print("%d.%d" % sys.version_info[:2])')" </dev/null
