# The defaults of `foal learn walk`. docs/walking.md explains them.
walk:
  action_space: stride  # or feet, which lays walk_feet.yaml over this file
  robot_seconds: 58     # all the time that the robot may spend moving
  plan_timeout_s: 0.25  # with no newer plan than this, slow to a stand

  limits:               # on any command
    forward_m_s: 3.0
    backward_m_s: 0.8
    sideways_m_s: 0.5
    yaw_rad_s: 1.5
    acceleration: [2.0, 1.5, 4.0]
    drift: [0.15, 0.15, 0.3]

  practice:
    trial_s: 2.5
    first_exploration: 0.35
    exploration: 0.12
    top_speed_m_s: 2.4  # what the last trials ask for
    sprint_share: 0.5   # of trials; the others go in any direction

  gait:                 # lengths are shares of the leg's length
    step_s: 0.02
    frequency_hz: 2.5
    lift: 0.235
    stance: [-0.14, 0, -0.68]
    reach:
      frequency_hz: 1.0
      stride: [0.94, 0.35, 0.5]
      lift: 0.094
      height: 0.07
      foot: [0.35, 0.14, 0.07]

  steadiness:           # costs that the planner adds to any reward
    tilt: 5
    tilt_rate: 0.01
    action: 0.12
    jump: 0.3

  network:
    hidden: [128, 128]
    history: 1

  fit:
    unroll_steps: 10
    updates: 200
    batch: 48
    learning_rate: 0.002
    weight_decay: 0.05

  planner:
    method: mppi
    iterations: 2
    samples: 96
    horizon_steps: 20
    knots: 4
    spread: 0.25
    temperature: 0.15
    elite_share: 0.1
    replan_steps: 3
    budget_s: 0.02
    compensate_latency: true
    exploration_memory_s: 0.5
