"""What every layer shares. Runs without ROS, a simulator or a robot."""
