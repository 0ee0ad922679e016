# Laid over safe_walk.yaml when safe-walk.action_space is joints.
safe-walk:
  robot_minutes: 12
  acting:
    step_s: 0.06
    filter_hz: 8
    noise_memory_s: 0
  margins:
    roll_rad: 0.12
    pitch_rad: 0.12
  sac:
    discount: 0.95
    target_rate: 0.04
    spread: 0.4
    temperature: 0.05
    caution: 0
    updates_per_step: 2
    warm_up_updates: 1000
    safety:
      multiplier: 6
      rate: 0.015
      least: 0.6
      restraint: 0.035
