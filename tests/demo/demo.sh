#!/usr/bin/env bash
# Bootstraps a cluster on the lab, tries an upgrade, takes it back, upgrades and repairs, while requests flow.
# KEEP=1 leaves the lab up.
set -euo pipefail
cd "$(dirname "$0")/../.."
lab=tests/lab/lab
export ANSIBLE_STDOUT_CALLBACK=slipway.kube.progress

show() {
  printf '\n[%d:%02d] $ %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$*"
  "$@"
}

finish() {
  if [[ ${KEEP:-} == 1 ]]; then
    echo "The lab is still up. Try \`$lab kubectl get nodes\`, and end it with \`$lab down\`."
  else
    show $lab down
  fi
  rm -f "$count"
}

show $lab up --control-planes 1 --workers 3
count=$(mktemp)
trap finish EXIT

show $lab run -- ansible-playbook slipway.kube.bootstrap -e slipway_version=1.33.4
show $lab kubectl apply -f tests/demo/web.yml
show $lab kubectl rollout status deployment/web --timeout 2m

url=http://$($lab kubectl get service web -o 'jsonpath={.spec.clusterIP}')/
printf '\nFrom now on, cp1 sends ten requests a second to the service, at %s\n' "$url"
$lab exec cp1 -- python3 - "$url" <tests/demo/load.py >"$count" &
load=$!

show $lab run -- ansible-playbook slipway.kube.upgrade -e slipway_version=1.34.3 -e slipway_trial=true
show $lab kubectl get --raw /version
show $lab kubectl create configmap written-during-the-trial
show $lab run -- ansible-playbook slipway.kube.rollback
show $lab kubectl get --raw /version
show $lab kubectl get configmap written-during-the-trial

show $lab run -- ansible-playbook slipway.kube.upgrade -e slipway_version=1.34.3 -e slipway_trial_soak=15

show $lab exec w2 -- systemctl stop kubelet
show $lab kubectl wait node/w2 --for condition=Ready=Unknown --timeout 2m
show $lab run -- ansible-playbook slipway.kube.remediate -e slipway_unhealthy_after=0
show $lab run -- ansible-playbook slipway.kube.status

$lab exec cp1 -- touch /run/stop-load
wait $load
printf '\n%s\n' "$(<"$count")"
grep -q ': 0 of' "$count"
