"""ros2 launch foal robot.launch.py robot:=go2 backend:=sim run:=RUN"""

from launch import LaunchDescription

from foal.console.launch import describe


def generate_launch_description() -> LaunchDescription:
    return describe("up")
