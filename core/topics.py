"""Every topic, declared once. Names are relative, so a namespace holds a whole robot."""

from foal.core import values as v
from foal.core.part import Qos, Topic

_JSON = "std_msgs/String"
_NUMBERS = "std_msgs/Float64MultiArray"

# Public.
JOINT_STATES = Topic("joint_states", "sensor_msgs/JointState", Qos.STREAM, v.Joints)
IMU = Topic("imu", "sensor_msgs/Imu", Qos.STREAM, v.Imu)
JOINT_COMMAND = Topic(
    "joint_command", "trajectory_msgs/JointTrajectory", Qos.STREAM, v.JointCommand
)
ODOM = Topic("odom", "nav_msgs/Odometry", Qos.STREAM, v.Odometry)
POSE = Topic("pose", "geometry_msgs/PoseStamped", Qos.STREAM, v.Pose)
CMD_VEL = Topic("cmd_vel", "geometry_msgs/Twist", Qos.STREAM, v.Velocity)
JOY = Topic("joy", "sensor_msgs/Joy", Qos.STREAM, v.Pad)
REMOTE = Topic("remote", "sensor_msgs/Joy", Qos.STREAM, v.Pad)
BATTERY = Topic("battery", "sensor_msgs/BatteryState", Qos.STREAM, v.Battery)
RUN = Topic("run", "std_msgs/String", Qos.LATCHED, str)
MODE = Topic("mode", "std_msgs/String", Qos.LATCHED, v.Mode)
WARNING = Topic("warning", "std_msgs/String", Qos.LATCHED, str)  # empty while there is none
DIAGNOSTICS = Topic("/diagnostics", "diagnostic_msgs/DiagnosticArray", Qos.STREAM, v.Status)
GROUND_TRUTH = Topic("sim/ground_truth", "nav_msgs/Odometry", Qos.STREAM, v.Odometry)
PUSH = Topic("sim/push", "geometry_msgs/WrenchStamped", Qos.STREAM, v.Push)
TROUBLE = Topic("sim/trouble", _JSON, Qos.QUEUE, dict)
PUBLIC = (
    *(JOINT_STATES, IMU, JOINT_COMMAND, ODOM, CMD_VEL, JOY, REMOTE, BATTERY, RUN, MODE),
    *(POSE, WARNING, DIAGNOSTICS, GROUND_TRUTH, PUSH, TROUBLE),
)

# Between foal's own nodes.
FOOT_FORCES = Topic("foot_forces", _NUMBERS, Qos.STREAM, v.FootForces)
STEERING = Topic("steering", _JSON, Qos.STREAM, v.Steering)
REQUEST = Topic("request", _JSON, Qos.QUEUE, v.Request)
PRESENCE = Topic("presence", "std_msgs/String", Qos.STREAM, str)
LEARNER = Topic("learner", "std_msgs/String", Qos.STREAM, str)  # its identity, while it lives
INTENT = Topic("intent", _JSON, Qos.LATCHED, v.Intent)
DRIVER_STATE = Topic("driver_state", _JSON, Qos.LATCHED, v.DriverState)
EXECUTOR_STATE = Topic("executor_state", _JSON, Qos.STREAM, v.ExecutorState)
PLANNER_STATE = Topic("planner_state", _JSON, Qos.STREAM, v.PlannerState)
PLAN_REQUEST = Topic("plan_request", _NUMBERS, Qos.STREAM, v.PlanRequest)
PLAN = Topic("plan", _NUMBERS, Qos.STREAM, v.Plan)
TRIAL = Topic("trial", _JSON, Qos.QUEUE, v.Trial)
ACTION = Topic("action", _NUMBERS, Qos.STREAM, v.Action)
STEPS = Topic("steps", _NUMBERS, Qos.QUEUE, v.Steps)
WEIGHTS = Topic("weights", "std_msgs/UInt8MultiArray", Qos.LATCHED, v.Weights)

# Calls that arrive within one tick are served in this order, so the one that stops the most wins.
DRIVER_SERVICES = ("reset", "enable", "estop")
EXECUTOR_SERVICES = ("next_run", "resume", "get_up", "walk", "stand", "lie_down", "pause")
