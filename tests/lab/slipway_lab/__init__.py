"""The test lab: systemd hosts under runc, and a mirror of everything they download."""
