gamepad:
  stop_button: 1  # B, under joy_node and game_controller_node alike
