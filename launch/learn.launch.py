"""ros2 launch foal learn.launch.py skill:=walk robot:=go2 out:=RUN"""

from launch import LaunchDescription

from foal.console.launch import describe


def generate_launch_description() -> LaunchDescription:
    return describe("learn")
