"""Backends: what the driver reads state from and writes commands to."""
