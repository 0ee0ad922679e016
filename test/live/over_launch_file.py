"""One scenario under launch_testing: launch_test over_launch_file.py scenario:=NAME"""

import atexit
import sys
import tempfile
import unittest
from contextlib import ExitStack, closing
from pathlib import Path

from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_testing import post_shutdown_test
from launch_testing.actions import ReadyToTest
from launch_testing.asserts import assertExitCodes

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE))

from graph import STRETCHED, Graph, processes  # noqa: E402
from isolation import isolated  # noqa: E402
from scenarios import SCENARIOS  # noqa: E402


def generate_test_description():
    until_exit = ExitStack()
    atexit.register(until_exit.close)
    until_exit.enter_context(isolated(until_exit.enter_context(tempfile.TemporaryDirectory())))
    robot = PythonLaunchDescriptionSource(str(HERE.parents[1] / "launch" / "robot.launch.py"))
    include = IncludeLaunchDescription(robot, launch_arguments=[("set", " ".join(STRETCHED))])
    return LaunchDescription([include, ReadyToTest()])


class WhileUp(unittest.TestCase):
    def test_scenario(self, test_args):
        with closing(Graph()) as graph:
            SCENARIOS[test_args["scenario"]](graph)


@post_shutdown_test()
class AfterShutdown(unittest.TestCase):
    def test_foal_exits_cleanly_and_leaves_no_process(self, proc_info):
        assertExitCodes(proc_info)
        assert not processes()
