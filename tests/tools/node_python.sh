#!/usr/bin/env bash
# Makes .venv/node, with the oldest Python that a host may have.
set -euo pipefail

rm -rf .venv/node
if python3.9 -c 'import ensurepip' 2>/dev/null; then
  python3.9 -m venv .venv/node
elif command -v micromamba >/dev/null; then
  micromamba create --quiet --yes --prefix "$PWD/.venv/node" --override-channels --channel conda-forge python=3.9 pip
else
  echo "Install python3.9, or micromamba, which then fetches it." >&2
  exit 1
fi
.venv/node/bin/python -m pip install --quiet pytest==8.4.2 hypothesis==6.141.1 pyfakefs==5.10.2 pyyaml cryptography
