# What differs from walk.yaml when the planner places each foot, and must find the stride itself.
walk:
  robot_seconds: 56
  limits:
    forward_m_s: 1.8
  practice:
    random_s: 4
    trusted_after_s: 35
    wander_until_s: 20
    sprint_until_s: 53
  steadiness:
    tilt: 10
    tilt_rate: 0.02
    action: 0.3
    jump: 0
  network:
    history: 2
  planner:
    iterations: 3
    samples: 192
    knots: 7
    spread: 0.2
    budget_s: 0.03
    exploration_memory_s: 0.07
