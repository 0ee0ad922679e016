# Laid over safe_walk.yaml when safe-walk.action_space is joints.
safe-walk:
  robot_minutes: 15
  sac:
    discount: 0.95
