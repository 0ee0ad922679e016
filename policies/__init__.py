"""What plans, learns or acts. Sees arrays, never a device or a simulator."""
