"""A running foal, as a stranger sees it: standard messages, and the process table."""

import contextlib
import json
import os
import time
from pathlib import Path

import psutil
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String
from std_srvs.srv import Trigger

PATIENCE_S = 120.0  # the first start compiles
STRETCHED = ("driver.command_timeout_s=1",)


def processes():
    """Every process that this test has started, orphans too."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.environ().get("FOAL_STATE_DIR") == os.environ["FOAL_STATE_DIR"]:
                found.append(process)
    return [process for process in found if process.pid != os.getpid()]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Graph:
    def __init__(self, namespace="", failed=lambda: False):
        self._failed = failed
        self._context = rclpy.Context()
        self._context.init(args=[], initialize_logging=False)
        self.node = rclpy.create_node("test", namespace=namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._clients = {}
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._modes = self.record(String, "mode", latched)
        self._executor_states = self.record(String, "executor_state")
        self._diagnostics = self.record(DiagnosticArray, "/diagnostics", 100)
        self.truths = self.record(Odometry, "sim/ground_truth")

    def close(self):
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    @property
    def modes(self):
        return [message.data for message in self._modes]

    @property
    def position(self):
        return self.truths[-1].pose.pose.position

    def record(self, kind, topic, qos=10):
        messages = []
        self.node.create_subscription(kind, topic, messages.append, qos)
        return messages

    def publisher(self, kind, topic, qos=10):
        publisher = self.node.create_publisher(kind, topic, qos)
        self.wait_for(publisher.get_subscription_count, f"a reader of {topic}")
        return publisher

    @contextlib.contextmanager
    def streaming(self, publisher, message):
        timer = self.node.create_timer(0.02, lambda: publisher.publish(message))
        try:
            yield
        finally:
            timer.cancel()

    def wait_for(self, condition, what, patience_s=PATIENCE_S):
        give_up_s = time.monotonic() + patience_s
        while not (result := condition()):
            assert not self._failed(), f"foal failed during the wait for {what}"
            assert time.monotonic() < give_up_s, f"waited in vain for {what}; modes: {self.modes}"
            self._executor.spin_once(timeout_sec=0.01)
        return result

    def wait_for_mode(self, mode):
        self.wait_for(lambda: self.modes[-1:] == [mode], f"mode {mode}")

    def wait_for_status(self, text):
        """The next entry of /diagnostics whose name and message hold this text."""
        self._diagnostics.clear()

        def found():
            entries = (entry for message in self._diagnostics for entry in message.status)
            return next((e for e in entries if text in f"{e.name}: {e.message}"), None)

        return self.wait_for(found, f"{text!r} on /diagnostics")

    def wait_until_ready(self):
        self._executor_states.clear()
        states = self._executor_states
        self.wait_for(lambda: states and json.loads(states[-1].data)["ready"], "the executor")
        self.wait_for(lambda: self.modes and self.truths, "the driver")

    def let_pass(self, seconds):
        """Of the simulator's time."""
        count = len(self.truths) + round(50 * seconds)
        self.wait_for(lambda: len(self.truths) >= count, "the simulator to run")

    def call(self, service):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(Trigger, service)
        self.wait_for(self._clients[service].service_is_ready, f"service {service}")
        future = self._clients[service].call_async(Trigger.Request())
        return self.wait_for(future.result, f"a reply from {service}")

    def ask(self, service):
        reply = self.call(service)
        assert reply.success, f"{service}: {reply.message}"

    def stand(self):
        self.wait_until_ready()
        self.ask("stand")
        self.wait_for_mode("standing")

    def process(self, name):
        def found():
            for process in processes():
                with contextlib.suppress(psutil.Error):
                    if process.cmdline()[2:4] == ["foal.console.node", name]:
                        return process
            return None

        return self.wait_for(found, f"the {name}'s process")

    def scratch_folder(self):
        return Path(self.process("driver").cmdline()[4])

    def kill(self, name):
        """Returns once the node is back, and reports on its loop."""
        old = self.process(name)
        old.kill()
        self.wait_for(lambda: has_ended(old), f"the {name} to die")
        self.process(name)
        self.wait_for_status(f"/{name}/loop")
        self.wait_for_status(f"/{name}/loop")  # the first may have been the old one's last
