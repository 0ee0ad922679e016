# Unitree A1. Masses, lengths and limits follow MuJoCo Menagerie's model of it.
name: a1

# Front left, front right, rear left, rear right; each leg is hip, thigh, calf.
joints:
  - &hip
    name: FL_hip_joint
    range_rad: [-0.802851, 0.802851]
    speed_rad_s: 21
    torque_nm: 33.5
    damping_nm_s: 1
    friction_nm: 0.2
  - &thigh
    name: FL_thigh_joint
    range_rad: [-1.0472, 4.18879]
    speed_rad_s: 21
    torque_nm: 33.5
    damping_nm_s: 2
    friction_nm: 0.2
  - &calf
    name: FL_calf_joint
    range_rad: [-2.69653, -0.916298]
    speed_rad_s: 21
    torque_nm: 33.5
    damping_nm_s: 2
    friction_nm: 0.2
  - {<<: *hip, name: FR_hip_joint}
  - {<<: *thigh, name: FR_thigh_joint}
  - {<<: *calf, name: FR_calf_joint}
  - {<<: *hip, name: RL_hip_joint}
  - {<<: *thigh, name: RL_thigh_joint}
  - {<<: *calf, name: RL_calf_joint}
  - {<<: *hip, name: RR_hip_joint}
  - {<<: *thigh, name: RR_thigh_joint}
  - {<<: *calf, name: RR_calf_joint}

gains:
  damped: {kp: 0, kd: 4}
  stand: {kp: 60, kd: 3}
  walk: {kp: 70, kd: 1.2}
  get_up: {kp: 70, kd: 1.5}

geometry:
  hip_x_m: 0.183
  hip_y_m: 0.047
  thigh_y_m: 0.08505
  thigh_m: 0.2
  calf_m: 0.2
  foot_radius_m: 0.02
  rolling_radius_m: 0.013

# Hip (outward is positive), thigh and calf, in radians.
poses:
  lie: [0, 1.36, -2.65]
  stand: [0, 0.95, -1.6]
  tuck: [0, 1.4, -2.65]
  reach: [0, 3.4, -2.65]
  clear: [0.8, 1.4, -2.65]
  push: [0.8, 3.6, -0.95]

# For the simulator: the trunk and the front-left leg.
bodies:
  trunk:
    mass_kg: 4.713
    centre_m: [0, 0.0041, -0.0005]
    inertia_kg_m2: [0.015853, 0.0378, 0.045654, -0.000037, -0.000061, -0.000027]
    shapes:
      - {type: box, size_m: [0.125, 0.04, 0.057]}
      - {type: cylinder, size_m: [0.058, 0.125], at_m: [0, 0.04, 0], axis: [1, 0, 0]}
      - {type: cylinder, size_m: [0.058, 0.125], at_m: [0, -0.04, 0], axis: [1, 0, 0]}
      - {type: box, size_m: [0.012, 0.066, 0.054], at_m: [0.256, 0, 0]}
  hip:
    mass_kg: 0.696
    centre_m: [-0.003311, 0.000635, 0.000031]
    inertia_kg_m2: [0.000469, 0.000807, 0.000553, -0.000009, 0, 0]
    shapes:
      - {type: cylinder, size_m: [0.04, 0.04], at_m: [0, 0.055, 0], axis: [0, 1, 0]}
  thigh:
    mass_kg: 1.013
    centre_m: [-0.003237, -0.022327, -0.027326]
    inertia_kg_m2: [0.005529, 0.005139, 0.001368, 0.000005, 0.000344, 0.000022]
    shapes:
      - {type: capsule, size_m: [0.015, 0.08], at_m: [-0.02, 0, -0.08]}
      - {type: capsule, size_m: [0.015, 0.022], at_m: [-0.01, 0, -0.18], axis: [-0.5, 0, 1]}
  calf:
    mass_kg: 0.226
    centre_m: [0.004727, 0, -0.131975]
    inertia_kg_m2: [0.003386, 0.003403, 0.000044, 0, -0.000167, 0]
    shapes:
      - {type: capsule, size_m: [0.01, 0.066], at_m: [0.01, 0, -0.065], axis: [-0.154, 0, 1]}
      - {type: capsule, size_m: [0.01, 0.036], at_m: [0.01, 0, -0.165], axis: [0.286, 0, 1]}
