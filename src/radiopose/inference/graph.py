"""A model's ONNX graph: radio and a state in, answers and the next state out."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import onnxruntime

Arrays = dict[str, np.ndarray]


class Graph:
    """It keeps no state, so any number of rooms share it."""

    def __init__(self, model: bytes, threads: int) -> None:
        self._model, self._threads = model, threads

    @cached_property
    def _any_length(self) -> onnxruntime.InferenceSession:
        return self._session(batch=1)

    @cached_property
    def one_frame(self) -> onnxruntime.InferenceSession:
        """With its sizes fixed, the runtime folds away all the work on shapes."""
        return self._session(batch=1, time=1)

    def _session(self, **sizes: int) -> onnxruntime.InferenceSession:
        onnxruntime.disable_telemetry_events()  # for Windows; radiopose/__init__.py sees to other systems
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.log_severity_level = 3
        for name, size in sizes.items():
            options.add_free_dimension_override_by_name(name, size)
        return onnxruntime.InferenceSession(self._model, options, providers=["CPUExecutionProvider"])

    def run(self, chunks: Iterable[Arrays]) -> Arrays:
        """The answers for consecutive chunks, from a fresh state. Time is every array's first axis."""
        session, answers = self._any_length, []
        names, state = [each.name for each in session.get_outputs()], _fresh_state(session)
        for chunk in chunks:
            outputs = dict(zip(names, session.run(names, _inputs(session, chunk) | state), strict=True))
            state = {name: outputs.pop(f"next_{name}") for name in state}
            answers.append(outputs)
        return {name: np.concatenate([each[name][0] for each in answers]) for name in answers[0]}


class Stream:
    """One room's state, in buffers that stay bound to the graph, which halves the time of a frame."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._inputs: Arrays = {}
        self._shape: tuple[int, ...] = ()  # of the radio that is bound; radar's changes from frame to frame
        self._states: list[Arrays] = []  # the one to read and the one to write, in turn

    def step(self, frame: Arrays) -> Arrays:
        """One frame's answers, without batch or time axes. The next call writes over them."""
        if frame["radio"].shape != self._shape:
            self._bind(frame)
        for name, buffer in self._inputs.items():
            buffer[0] = frame[name]
        self._graph.one_frame.run_with_iobinding(self._bindings[0])
        self._bindings.reverse()
        self._states.reverse()
        return self._answers

    def _bind(self, frame: Arrays) -> None:
        session = self._graph.one_frame
        self._shape = frame["radio"].shape
        self._inputs = {name: values.copy() for name, values in _inputs(session, frame).items()}
        if not self._states:
            self._states = [_fresh_state(session), _fresh_state(session)]
            names = [each.name for each in session.get_outputs() if not each.name.startswith("next_")]
            self._outputs = dict(zip(names, session.run(names, self._inputs | self._states[0]), strict=True))
            self._answers = {name: values[0, 0, ...] for name, values in self._outputs.items()}
        self._bindings = [session.io_binding(), session.io_binding()]
        for binding, before, after in zip(self._bindings, self._states, self._states[::-1], strict=True):
            for name, x in (self._inputs | before).items():
                binding.bind_input(name, "cpu", 0, x.dtype.type, x.shape, x.ctypes.data)
            for name, x in (self._outputs | {f"next_{name}": x for name, x in after.items()}).items():
                binding.bind_output(name, "cpu", 0, x.dtype.type, x.shape, x.ctypes.data)


def _fresh_state(session: onnxruntime.InferenceSession) -> Arrays:
    states = (each for each in session.get_inputs() if each.name.startswith("state_"))
    return {each.name: np.zeros((1, *each.shape[1:]), np.float32) for each in states}


def _inputs(session: onnxruntime.InferenceSession, feed: Arrays) -> Arrays:
    """What the graph takes of `feed`, as a batch of one."""
    return {each.name: feed[each.name][None] for each in session.get_inputs() if each.name in feed}
