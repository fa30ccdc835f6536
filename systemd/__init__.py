"""The systemd units, which `clickwatch init --systemd` copies out."""
