"""What a rule's plan for `--verify` is made of. It writes scripts and runs none."""
