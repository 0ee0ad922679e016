# The mutants that no test catches, under the reason that they do no harm.
core.guard:
  It only compiles ahead of the first tick, with made-up values:
    - "__init__: self.motors(Joints(0.0, self._names, zeros, zeros, zeros), 0.0) => pass"
    - "__init__: all_finite(zeros) => pass"
    - "__init__: Joints(0.0, self._names, zeros, zeros, zeros) => Joints(1.0, self._names, zeros, zeros, zeros)"
    - "__init__: self.motors(Joints(0.0, self._names, zeros, zeros, zeros), 0.0) => self.motors(Joints(0.0, self._names, zeros, zeros, zeros), 1.0)"
  It is set again before it is first read:
    - "__init__: self._armed_for_s = 0.0 => self._armed_for_s = 1.0"
  The divisor is 1:
    - "motors: self._armed_for_s / EASE_IN_S => self._armed_for_s * EASE_IN_S"

core.modes:
  The table refuses nothing else in these modes, but for DONE, which nobody can ask for:
    - "refusal: event is Event.GET_UP and mode in (Mode.STANDING, Mode.WALKING) => mode in (Mode.STANDING, Mode.WALKING)"

nodes.buttons:
  It only frees memory, since `held` checks the age too:
    - "pressed: source != pad.source and now_s - down_s < HELD_S => source != pad.source"

nodes.interlocks:
  It only saves CPU time, since the filter goes by the stamps:
    - "__init__: Every(0.01) => Every(0.02)"
    - "examine: not armed and self._plumb_due(now_s) => not armed"

nodes.driver:
  It is set again before it is first read:
    - "__init__: self._intent, self._taking_over = (Intent(Mode.DAMPED, -inf), False) => pass"
    - "__init__: (Intent(Mode.DAMPED, -inf), False) => (Intent(Mode.DAMPED, -inf), True)"
    - "__init__: -inf => inf"
  It is for the type checker, since nothing is armed without a state, or taken over but a device:
    - "_read: self._remote_due(now_s) or not self._remote or remote.buttons != self._remote.buttons => self._remote_due(now_s) or remote.buttons != self._remote.buttons"
    - "_write: self._armed and self._joints => self._armed"
    - "_write: self._device and self._taking_over => self._taking_over"
    - "_take: self._owner == ANYONE and self._joints => self._owner == ANYONE"
  It is the bound of a setting, which was read before the mutant was made:
    - "MAX_MOTOR_DELAY_S: MAX_MOTOR_DELAY_S = 0.03 => MAX_MOTOR_DELAY_S = 0.06"

nodes.executor:
  It is set again before it is first read:
    - "__init__: self._asked_at_s, self._unasked_get_up = (-inf, False) => pass"
    - "__init__: -inf => inf"
    - "__init__: (-inf, False) => (-inf, True)"
    - "_obey: self._mode is Mode.DAMPED and event is not Event.LIE_DOWN => self._mode is Mode.DAMPED"
  It is for the type checker, since nothing walks without a skill, or leaves damped without a driver:
    - "_moving: self._mode is Mode.WALKING and self._skill and self._skill.moving => self._mode is Mode.WALKING and self._skill.moving"
    - "_watch: self._mode is Mode.DAMPED or not driver => self._mode is Mode.DAMPED"
    - "_lacking: self._skill and self._driver and (self._mode is Mode.WALKING) => self._driver and self._mode is Mode.WALKING"
    - "_lacking: self._skill and self._driver and (self._mode is Mode.WALKING) => self._skill and self._mode is Mode.WALKING"
    - "_handle: self._skill and mode is Mode.WALKING and (event is not Event.WALK) => mode is Mode.WALKING and event is not Event.WALK"
    - "_move_on: self._skill and self._mode is Mode.WALKING => self._mode is Mode.WALKING"
  Ending a trial does nothing when there is none:
    - "_watch: self._trials.current and (not self._takes_trials) => not self._takes_trials"
  A driver has a reason only once it has gone safe:
    - "_watch: went_safe and cools and (driver.reason == driver.rest) => cools and driver.reason == driver.rest"

nodes.controllers:
  It only compiles ahead of the first tick, with made-up values:
    - "__init__: all_finite(made_up.joint_position_rad) => pass"
    - "_compile: 0.01 * tick => 0.02 * tick"
    - "_compile: skill.exchange(0.0, Inbox(), Outbox()) => skill.exchange(1.0, Inbox(), Outbox())"
  It is for the type checker, since nothing walks without a skill:
    - "__init__: {Mode.WALKING: skill} if skill else {} => {Mode.WALKING: skill}"

nodes.consent:
  It is for the type checker, since nothing is unattended without a pen, or hears the learner otherwise:
    - "__init__: pen and unattended => unattended"
    - "hear: self.alone and (identity := inbox.latest(topics.LEARNER)) => (identity := inbox.latest(topics.LEARNER))"
  It only saves hearing poses that a pen on odometry ignores:
    - "__init__: pen and pen.locator => pen"

nodes.unattended:
  It is set again before it is first read:
    - "__init__: self._waits_for, self._warned_s = ('', inf) => pass"
    - "__init__: (0j, 0.0) => (0j, 1.0)"
  It shows only if a motor cools by 10 degrees before the robot has slowed to a stand:
    - "step: self.cleared and now.mode is Mode.WALKING => now.mode is Mode.WALKING"
  The step that follows in the same tick does it too:
    - "halt: self.interrupt() => pass"
  The executor is damped by then, or is leaving that mode on a fresh request:
    - "_meddling: now.mode is Mode.DAMPED and now.driver.mode is Mode.DAMPED => now.driver.mode is Mode.DAMPED"

nodes.pen:
  The settings' validator was bound before the mutant was made:
    - "_check: (self.centre_m is None) != (self.heading_rad is None) => (self.centre_m is None) == (self.heading_rad is None)"
    - "_check: raise ValueError('give centre_m and heading_rad together') => pass"
    - "_check: self.centre_m is None => self.centre_m is not None"
    - "_check: self.heading_rad is None => self.heading_rad is not None"
    - "_check: self.centre_m and self.position != 'pose' => self.position != 'pose'"
    - "_check: self.centre_m and self.position != 'pose' => self.centre_m"
    - "_check: raise ValueError(\"centre_m is in the pose's frame, so it needs position: pose\") => pass"
    - "_check: self.position != 'pose' => self.position == 'pose'"
  It is set again before it is first read:
    - "__init__: self._reach_m, self._limits_m = ([0.0] * 4, [0.0] * 4) => pass"
    - "__init__: self.astray = '' => pass"
    - "__init__: [0.0] => [1.0]"
  It is for the type checker, or the linter:
    - "__init__: config.heading_rad or 0 => config.heading_rad"
    - "hear: locator.frame or '' => locator.frame"
    - "begin: strict=True => strict=False"
  It only saves work:
    - "hear: walking and (not self._anchor) => not self._anchor"
    - "hear: locator and (not self._kept) => locator"
    - "hear: self._kept = True => pass"
    - "hear: self._kept = True => self._kept = False"

nodes.locator:
  It is set again before it is first read:
    - "__init__: (0j, 0.0, 0.0) => (0j, 1.0, 0.0)"
    - "__init__: (0j, 0.0, 0.0) => (0j, 0.0, 1.0)"
    - "__init__: ([], 0j, 0.0) => ([], 0j, 1.0)"
  It only keeps rounding from leaving the domain of acos:
    - "_nonsense: min(max(float(state.up @ up) / hypot(*up), -1.0), 1.0) => min(max(float(state.up @ up) / hypot(*up), -1.0), 2.0)"
    - "_nonsense: -1.0 => -2.0"
  The divisor is 1:
    - "_take: -elapsed_s / SMOOTH_YAW_S => -elapsed_s * SMOOTH_YAW_S"

nodes.reports:
  Only its changes count:
    - "send: not self._trials.current => self._trials.current"
