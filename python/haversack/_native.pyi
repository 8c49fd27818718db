from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, final

__version__: str

_Progress: TypeAlias = Callable[[float, int, float | None, float | None], object]
_Fields: TypeAlias = dict[str, Any]

class DeviceError(RuntimeError): ...

@final
class Problem:
    def __new__(
        cls,
        values: list[Any],
        weights: list[Any],
        capacity: Any,
        quantities: list[Any] | None = None,
    ) -> Problem: ...
    def total_weight(self) -> Any: ...
    def with_values(self, values: list[Any]) -> Problem: ...

@final
class Model:
    def __new__(
        cls,
        columns: list[tuple[str, list[Any]]],
        rules: list[tuple[str, str, str]],
        settings: list[tuple[str, str]],
        is_stored: bool,
    ) -> Model: ...
    @staticmethod
    def read(
        name: str,
        bytes: bytes,
        rules: list[tuple[str, str, str]],
        settings: list[tuple[str, str]],
        is_stored: bool,
    ) -> list[tuple[str | None, Model]]: ...
    def account(self) -> tuple[list[str], str, list[str]]: ...
    def describe(self) -> tuple[int, list[str], list[str]]: ...
    def item_called(self, name: str) -> int: ...
    def evaluate(self, picks: list[tuple[int, int]]) -> _Fields: ...

@final
class Solver:
    def __new__(
        cls,
        algorithm: str,
        backend: str,
        adapter: str | int | None,
        threads: int | None,
        memory_limit: float | str | None,
        device_memory_limit: float | str | None,
        time_limit: float | None,
        work_limit: int | None,
        gap: float,
        verify: bool,
    ) -> Solver: ...
    def solve(
        self, problem: Problem, progress: _Progress | None, time_limit: float | None
    ) -> _Fields: ...
    def solve_model(
        self,
        model: Model,
        listing: tuple[int, int],
        why: list[int],
        progress: _Progress | None,
        time_limit: float | None,
    ) -> _Fields: ...
    def sweep_model(
        self, model: Model, given: list[str] | None, steps: int | None, progress: _Progress | None
    ) -> _Fields: ...
    def plan(self, problem: Problem | Model) -> _Fields: ...
    def select(self, problem: Problem) -> tuple[list[int], str]: ...
    def solve_many(self, problems: list[Problem]) -> list[_Fields]: ...
    def sweep(
        self, problem: Problem, budgets: list[Any] | None, progress: _Progress | None
    ) -> tuple[list[Any], list[Any], tuple[str, str, int], list[str]]: ...
    def release_memory(self) -> None: ...

_Op: TypeAlias = tuple[Sequence[int], Sequence[int], int, int, int, str]
_StepPlan: TypeAlias = tuple[int, int, int, list[int]]

@final
class StepGraph:
    def __new__(
        cls,
        tensors: Sequence[tuple[int, str, bool]],
        forward: Sequence[_Op],
        backward: Sequence[_Op],
    ) -> StepGraph: ...
    def frontier(self) -> list[_StepPlan]: ...
    def evaluate(self, saved: Sequence[int]) -> _StepPlan: ...

def free_memory() -> int: ...
def read_bytes(name: str, setting: int | str) -> int: ...
def run_command(arguments: list[str], relaunch: list[str]) -> int: ...
