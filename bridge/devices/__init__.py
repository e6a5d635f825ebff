"""The inventory of devices, and their values by type."""
