"""What hosts nodes, and the client that talks to them."""
