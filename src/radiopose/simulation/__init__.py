"""A simulated room: a moving body, and the radio that it disturbs."""

from radiopose.simulation.room import ACTIVITIES, OPERATIONS, Room
from radiopose.simulation.scene import Scene
from radiopose.simulation.takes import simulate_set, simulate_take, write_set

__all__ = ["ACTIVITIES", "OPERATIONS", "Room", "Scene", "simulate_set", "simulate_take", "write_set"]
