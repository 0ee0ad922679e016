import subprocess
import sys
from pathlib import Path

import pytest
from scenarios import SCENARIOS


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_over_foal_up(scenario, start, graph):
    start()
    SCENARIOS[scenario](graph)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_over_the_launch_file(scenario):
    pytest.importorskip("launch_testing")
    file = Path(__file__).with_name("over_launch_file.py")
    command = [sys.executable, "-m", "launch_testing.launch_test", file, f"scenario:={scenario}"]
    subprocess.run(command, check=True, timeout=600)
