---
# One node, with the alternative to each default.
scenario:
  name: alternatives
