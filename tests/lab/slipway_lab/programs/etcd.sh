#!/bin/sh
# etcd 3.5 stands in for 3.6, and knows two of kubeadm's flags by older names.
for flag; do
  shift
  case $flag in
    --feature-gates=InitialCorruptCheck=*) flag=--experimental-initial-corrupt-check=${flag##*=} ;;
    --watch-progress-notify-interval=*) flag=--experimental-${flag#--} ;;
  esac
  set -- "$@" "$flag"
done
exec /usr/bin/etcd "$@"
