#!/usr/bin/env bash
# Installs AWX from the checkout $1 into the folder $2, with what it runs on. Nothing here starts a server.
set -euo pipefail
source=$(realpath "$1") folder=$(realpath -m "$2")
root=$(realpath "$(dirname "$0")/../..")
[ -e "$folder/ready" ] && exit
mkdir -p "$folder" && cd "$folder"

apt-get update -qq
apt-get install -y -qq --no-install-recommends bubblewrap curl gcc libldap-dev libsasl2-dev libpq5
# Debian's packages of these would start services on this machine.
"$(command -v micromamba || command -v mamba || command -v conda)" create -qy -p "$folder/stores" -c conda-forge postgresql redis-server
PYTHONPATH=$root/tests/lab python3 -c '
from slipway_lab import debian, machine, system
(package,) = debian.Apt(machine.debian_mirror(), debian.SUITE).download(["receptor"], dependencies=False)
system.run("dpkg-deb", "--extract", package, "receptor")'

rm -rf awx
cp -r "$source" awx
echo 24.6.1 >awx/VERSION
rm -f awx/awx/devonly.py
python3 -m venv server
# uWSGI needs a build and is not used. The rest of these come from Git in AWX's own list.
grep -Ev '^(uwsgi|pip=)' "$source/requirements/requirements.txt" >requirements.txt
server/bin/pip install --quiet --requirement requirements.txt ansible-runner==2.4.0 python3-saml certifi
server/bin/pip install --quiet --no-deps django-ansible-base==2024.12.4
server/bin/pip install --quiet --no-deps --no-build-isolation --editable awx

# What extensions/awx/execution-environment.yml puts into the image.
python3 -m venv image
image/bin/pip install --quiet ansible-core ansible-runner --requirement "$root/requirements.txt"
touch ready
