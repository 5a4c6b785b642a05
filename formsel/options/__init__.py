"""Every option, declared once. Flags, config keys and their help derive from these."""
