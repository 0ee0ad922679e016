# Laid over safe_walk.yaml when safe-walk.action_space is joints.
safe-walk:
  robot_minutes: 15
  acting:
    noise_memory_s: 0
  margins:
    roll_rad: 0.12
    pitch_rad: 0.12
  sac:
    discount: 0.95
    spread: 0.5
    temperature: 0.1
    caution: 0
    updates_per_step: 2
    safety:
      multiplier: 4
