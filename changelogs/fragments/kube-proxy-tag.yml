---
bugfixes:
  - "``upgrade`` and ``plan`` no longer fail on a kube-proxy image with a tag such as ``v1.34.3_vendor.1``."
