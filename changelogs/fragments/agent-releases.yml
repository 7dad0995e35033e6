---
bugfixes:
  - If a Node is deleted while ``configure`` waits for its agent, the batch's other agents no longer keep their leave to disturb their nodes.
