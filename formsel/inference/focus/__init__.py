"""The bridge from the raw gap of the column in question to its adjusted gap."""
