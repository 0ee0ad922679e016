# The defaults of `foal learn safe-walk`. docs/safe-walk.md explains them.
safe-walk:
  action_space: stride  # or joints, which lays safe_walk_joints.yaml over this file
  robot_minutes: 3      # of moving, get-ups and escorts included. The last trial runs out

  acting:
    step_s: 0.04
    filter_hz: 5        # each action passes a low-pass filter
    noise_memory_s: 0.05
    limits:             # on any command
      forward_m_s: 0.6
      backward_m_s: 0.6
      sideways_m_s: 0.25
      yaw_rad_s: 1.2
      acceleration: [2.0, 1.5, 4.0]

  practice:
    trial_s: 3
    schedule: true      # false: the tasks take turns, wherever the robot is
    escort: true        # a scripted trot brings back a robot that has strayed toward a side
    relabel: 0.7        # the share of replayed steps that get another command
    mirror: true        # each step also teaches what its mirror image would have done
    publish_steps: 10   # between new weights for the actor

  margins:              # the safety constraint keeps the trunk within these
    roll_rad: 0.2
    pitch_rad: 0.2

  upright_reward: 0     # for each step without a fall: a fixed stand-in for the constraint

  gait:                 # lengths are shares of the leg's length
    frequency_hz: 3.3
    lift: 0.23
    duty: 0.68
    lateness: 0
    stance: [-0.12, 0, -0.68]
    reach:
      frequency_hz: 0.4
      stride: [0.6, 0.22, 0.55]
      lift: 0.05
      height: 0.04
      foot: [0, 0, 0]   # no action here moves a single foot

  joint_reach_rad: [0.2, 0.4, 0.4]  # hip, thigh, calf

  sac:
    discount: 0.9
    spread: 0.3
    temperature: 0.12
    caution: 5
    target_rate: 0.02
    safety:
      least: 1          # the reward knows nothing of falls, so the multiplier never lets go
