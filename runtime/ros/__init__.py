"""Hosts parts on ROS 2. The only package that imports rclpy."""

from foal.core.errors import FoalError

try:
    import rclpy  # noqa: F401
except ImportError as error:
    raise FoalError(
        f"ROS 2 is missing ({str(error).splitlines()[0]}). Source its setup file, or run this"
        ' in the checkout: pip install ".[ros]"'
    ) from None
