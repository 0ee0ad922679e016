# Unitree Go2. Masses, lengths and limits follow MuJoCo Menagerie's model of it.
name: go2

# Front left, front right, rear left, rear right; each leg is hip, thigh, calf.
joints:
  - &hip
    name: FL_hip_joint
    range_rad: [-1.0472, 1.0472]
    speed_rad_s: 30.1
    torque_nm: 23.7
    damping_nm_s: 2
    friction_nm: 0.2
  - &thigh
    name: FL_thigh_joint
    range_rad: [-1.5708, 3.4907]
    speed_rad_s: 30.1
    torque_nm: 23.7
    damping_nm_s: 2
    friction_nm: 0.2
  - &calf
    name: FL_calf_joint
    range_rad: [-2.7227, -0.83776]
    speed_rad_s: 20.07
    torque_nm: 45.43
    damping_nm_s: 2
    friction_nm: 0.2
  - {<<: *hip, name: FR_hip_joint}
  - {<<: *thigh, name: FR_thigh_joint}
  - {<<: *calf, name: FR_calf_joint}
  - {<<: *hip, name: RL_hip_joint}
  - {<<: *thigh, name: RL_thigh_joint, range_rad: [-0.5236, 4.5379]}
  - {<<: *calf, name: RL_calf_joint}
  - {<<: *hip, name: RR_hip_joint}
  - {<<: *thigh, name: RR_thigh_joint, range_rad: [-0.5236, 4.5379]}
  - {<<: *calf, name: RR_calf_joint}

gains:
  damped: {kp: 0, kd: 4}
  stand: {kp: 60, kd: 3}
  walk: {kp: 70, kd: 1.2}
  get_up: {kp: 70, kd: 1.5}

geometry:
  hip_x_m: 0.1934
  hip_y_m: 0.0465
  thigh_y_m: 0.0955
  thigh_m: 0.213
  calf_m: 0.213
  foot_radius_m: 0.022
  rolling_radius_m: 0.016
  imu_m: [-0.02557, 0, 0.04232]

# Hip (outward is positive), thigh and calf, in radians.
poses:
  lie: [0, 1.36, -2.65]
  stand: [0, 0.95, -1.6]
  tuck: [0, 1.4, -2.65]
  reach: [0, 3.4, -2.65]
  clear: [0.9, 1.4, -2.65]
  push: [1.0, 3.4, -1.2]

# For the simulator: the trunk and the front-left leg.
bodies:
  trunk:
    mass_kg: 6.921
    centre_m: [0.021112, 0, -0.005366]
    inertia_kg_m2: [0.02448, 0.098077, 0.107, 0.000122, 0.001485, -0.000031]
    shapes:
      - {type: box, size_m: [0.1881, 0.04675, 0.057]}
      - {type: cylinder, size_m: [0.05, 0.045], at_m: [0.285, 0, 0.01]}
      - {type: sphere, size_m: [0.047], at_m: [0.293, 0, -0.06]}
  hip:
    mass_kg: 0.678
    centre_m: [-0.0054, 0.00194, -0.000105]
    inertia_kg_m2: [0.00048, 0.000884, 0.000596, -0.000003, 0.000001, -0.000001]
    shapes:
      - {type: cylinder, size_m: [0.046, 0.02], at_m: [0, 0.08, 0], axis: [0, 1, 0]}
  thigh:
    mass_kg: 1.152
    centre_m: [-0.00374, -0.0223, -0.0327]
    inertia_kg_m2: [0.00584, 0.0058, 0.00103, 0.000087, -0.000289, 0.000808]
    shapes:
      - {type: box, size_m: [0.017, 0.01225, 0.1065], at_m: [0, 0, -0.1065]}
  calf:
    mass_kg: 0.241352
    centre_m: [0.006296, -0.000622, -0.141417]
    inertia_kg_m2: [0.001464, 0.00149, 0.000053, 0, 0.000006, 0.000012]
    shapes:
      - {type: capsule, size_m: [0.012, 0.06], at_m: [0.009, 0, -0.06], axis: [-0.2, 0, 1]}
      - {type: capsule, size_m: [0.011, 0.024], at_m: [0.02, 0, -0.146], axis: [0.05, 0, 1]}
