#!/usr/bin/env bash
# Lints the plugins' and roles' documentation and the changelog, and builds the reference in tests/output/reference.
set -euo pipefail

tools=$PWD/.venv
reference=$PWD/tests/output/reference
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# The linter copies the whole folder, and would follow the links in .venv and playbooks/ back to the top.
copy=$scratch/ansible_collections/slipway/kube
mkdir -p "$copy"
cp -r galaxy.yml README.md meta plugins roles "$copy"
export PATH=$tools/bin:$PATH ANSIBLE_COLLECTIONS_PATH=$scratch ANSIBLE_COLLECTIONS_SCAN_SYS_PATH=false
exec </dev/null

antsibull-changelog lint
antsibull-changelog lint-changelog-yaml --strict changelogs/changelog.yaml
antsibull-docs lint-collection-docs --plugin-docs --validate-collection-refs dependent \
  --disallow-unknown-collection-refs "$copy"

# The writer refuses a folder that others may write to.
install -d -m 755 "$reference"
antsibull-docs collection --use-current --squash-hierarchy --fail-on-error --cleanup everything \
  --output-format simplified-rst --dest-dir "$reference" slipway.kube
echo "The reference starts at $reference/index.rst"
