"""Running a plugin's code so that it can neither print into our output nor loop for ever."""

import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, ParamSpec, TypeVar

CALL_SECONDS = 3.0
IMPORT_SECONDS = 10.0
_BEAT = 0.25
"""Time is counted in beats of a timer, so that a suspended process loses one beat and no more."""

P = ParamSpec("P")
T = TypeVar("T")


class PluginStopped(TimeoutError):
    """A plugin's code ran out of time."""


class _Interrupt(BaseException):
    """Passes a plugin's `except Exception`."""


def is_built_in(function: object) -> bool:
    """Whether the function is mysqltop's own, as is the one that evaluates a YAML check."""
    return str(getattr(function, "__module__", "")).startswith("mysqltop.")


def _interrupt_next_line(frame: FrameType, event: str, _: object) -> Any:
    if event == "line":
        raise _Interrupt
    return _interrupt_next_line


@contextlib.contextmanager
def confinement(seconds: float) -> Iterator[None]:
    """Send what the block prints to stderr, and in the main thread raise PluginStopped after `seconds`."""
    beats, tracer = 0, sys.gettrace()

    def beat(_: int, frame: FrameType | None) -> None:
        nonlocal beats
        beats += 1
        if beats * _BEAT > seconds + _BEAT and frame and frame.f_code.co_filename != __file__:
            # A bare `except` has swallowed it, so raise again at its next line, which is that clause.
            while frame and not str(frame.f_globals.get("__name__")).startswith(("mysqltop.", "contextlib")):
                frame.f_trace, frame = _interrupt_next_line, frame.f_back
            sys.settrace(lambda *_: None)
        if beats * _BEAT >= seconds:
            raise _Interrupt

    with contextlib.redirect_stdout(sys.stderr):
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        handler = signal.signal(signal.SIGALRM, beat)
        timer = signal.setitimer(signal.ITIMER_REAL, _BEAT, _BEAT)
        try:
            yield
        except _Interrupt as interrupt:
            stopped = PluginStopped(f"it was still running after {seconds:g} s, and is switched off")
            raise stopped.with_traceback(interrupt.__traceback__) from None
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, handler)
            signal.setitimer(signal.ITIMER_REAL, *timer)
            if sys.gettrace() is not tracer:
                sys.settrace(tracer)


def confined(function: Callable[P, T]) -> Callable[P, T]:
    """The function under `confinement`. Once it has been stopped, each call fails at once in the same way."""
    stopped: list[str] = []

    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        if stopped:
            raise PluginStopped(stopped[0])
        try:
            with confinement(CALL_SECONDS):
                return function(*args, **kwargs)
        except PluginStopped as error:
            stopped.append(str(error))
            raise

    return call
