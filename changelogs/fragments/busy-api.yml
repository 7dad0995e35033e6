---
bugfixes:
  - An API server that answers 429 is left alone for as long as its ``Retry-After`` asks, up to 10 s. The others are still asked.
