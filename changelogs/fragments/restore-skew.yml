---
bugfixes:
  - "``restore`` accepts a kubelet that is three minors behind the backup, as the skew policy does."
