# Laid over safe_walk.yaml when safe-walk.action_space is joints.
safe-walk:
  robot_minutes: 15
  acting:
    step_s: 0.06
    filter_hz: 8
    noise_memory_s: 0
  margins:
    roll_rad: 0.12
    pitch_rad: 0.12
  sac:
    discount: 0.92
    spread: 0.5
    temperature: 0.05
    caution: 0
    updates_per_step: 2
    warm_up_updates: 2000
    safety:
      multiplier: 4
