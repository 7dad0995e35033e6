#!/usr/bin/env bash
# Makes .venv, with the development tools and with this checkout as the collection slipway.kube.
set -euo pipefail

missing=()
python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
command -v git >/dev/null || missing+=(git)
command -v pgrep >/dev/null || missing+=(procps)
command -v java >/dev/null || missing+=(default-jre-headless)
command -v chromium >/dev/null || missing+=(chromium fonts-dejavu-core)
command -v chromedriver >/dev/null || missing+=(chromium-driver)
if [ ${#missing[@]} -gt 0 ]; then
  if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
    echo "Install these Debian packages first: ${missing[*]}" >&2
    exit 1
  fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi
if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
  echo "ansible-core needs Python 3.11 or later, and python3 is $(python3 --version)." >&2
  exit 1
fi

python3 -m venv .venv
.venv/bin/pip install --quiet --requirement requirements-dev.txt --requirement tests/requirements-reports.txt
namespace=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/ansible_collections/slipway
mkdir -p "$namespace"
ln -sfn "$PWD" "$namespace/kube"
