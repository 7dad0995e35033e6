---
bugfixes:
  - >-
    ``restore`` of a backup from before a rotation of the CA replaces the backup's pods. They could start with the old CA,
    and then kube-proxy and CoreDNS never reached the API.
