"""foal's one Soft Actor-Critic. Only `agent` and what imports it need torch."""
