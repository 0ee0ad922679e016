"""foal teaches a robot a skill on the robot itself, then runs it safely."""

__version__ = "0.1.0"
