---
extensions:
  - args:
      ext_dir: eda/rulebooks
