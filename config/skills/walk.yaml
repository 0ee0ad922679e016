# The defaults of `foal learn walk`. docs/walking.md explains them.
walk:
  action_space: stride  # or feet, which lays walk_feet.yaml over this file
  robot_seconds: 30     # all the time that the robot may spend moving
  plan_timeout_s: 0.25  # with no newer plan than this, slow to a stand

  limits:               # on any command
    forward_m_s: 2.65
    backward_m_s: 0.8
    sideways_m_s: 0.5
    yaw_rad_s: 1.5
    acceleration: [2.0, 1.5, 4.0]
    lead_m_s: 0.7       # the command waits for a robot that is this much slower
    cornering_m_s2: 1.0  # at speed, turning and side-stepping are limited further
    drift: [0.15, 0.15, 0.3]

  practice:
    trial_s: 1.5
    first_exploration: 0.25
    exploration: 0.08
    random_s: 2.5
    first_action_limit: 0.2
    trusted_after_s: 16
    wander_until_s: 11  # robot time: until then, every direction at a stroll
    sprint_until_s: 26  # then ever faster, up to limits.forward_m_s; after that, any command

  gait:                 # lengths are shares of the leg's length
    step_s: 0.02
    frequency_hz: 3.5
    lift: 0.2
    duty: 0.36
    lateness: 0.7
    stance: [-0.13, 0, -0.68]
    reach:
      frequency_hz: 1.0
      stride: [0.97, 0.35, 0.5]
      lift: 0.07
      height: 0.07
      foot: [0.35, 0.14, 0.07]

  steadiness:           # costs that the planner adds to any reward
    tilt: 10
    tilt_rate: 0.01
    action: 0.12
    jump: 0.3           # from the committed action to the first planned one
    lean: 0             # the actions' mean over the horizon

  network:
    hidden: [128, 128]
    history: 1

  fit:
    unroll_steps: 10
    updates: 160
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
