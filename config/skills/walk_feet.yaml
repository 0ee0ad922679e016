# What differs from walk.yaml when the planner places each foot, and must find the stride itself.
walk:
  robot_seconds: 56
  limits:
    forward_m_s: 2.3
  practice:
    exploration: 0.1
    random_s: 4
    trusted_after_s: 45
    wander_until_s: 18
    sprint_until_s: 52
  gait:
    duty: 0.42
    lift: 0.24
    reach:
      frequency_hz: 0.3
      foot: [0.45, 0.07, 0.035]
  steadiness:
    tilt_rate: 0.02
    action: 0.3
    jump: 0
    lean: 2  # shifting every foot backward gains speed for one horizon, and then trips the robot
  network:
    history: 2
  planner:
    iterations: 3
    samples: 192
    horizon_steps: 16
    knots: 6
    spread: 0.16
    temperature: 0.1
    budget_s: 0.03
    exploration_memory_s: 0.07
