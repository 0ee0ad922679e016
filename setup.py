"""The parts of the ament_python package that setup.cfg cannot express."""

from pathlib import Path

from setuptools import find_packages, setup

setup(
    packages=find_packages(include=["foal", "foal.*"]),
    python_requires=">=3.10",  # colcon cannot read it from setup.cfg
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/foal"]),
        ("share/foal", ["package.xml"]),
        ("share/foal/launch", [str(path) for path in Path("launch").glob("*.launch.py")]),
    ],
)
