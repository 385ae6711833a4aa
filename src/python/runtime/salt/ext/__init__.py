"""Libraries that Salt once carried along."""
