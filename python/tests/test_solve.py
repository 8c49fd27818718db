import itertools
import math
import multiprocessing
import pickle
import random
import runpy
import signal
import subprocess
import sys
import threading
import time
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import haversack

SMALL = ([60, 100, 120], [10, 20, 30], 50)
# Minutes of dense rows, in little memory.
LONG = "list(range(1, 400_001)), [1000 + i % 997 for i in range(400_000)], 10**7"


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)


def test_the_simple_case():
    s = haversack.solve(*SMALL, verify=True)
    assert (s.value, s.weight, s.selected, s.optimal, s.upper_bound) == (220, 50, [1, 2], True, 220)
    assert type(s.value) is int and s.verified and s.status == "optimal"


@pytest.mark.parametrize("algorithm", ["auto", "hirschberg", "table"])
@pytest.mark.parametrize("backend", ["auto", "cpu", "gpu", "reference"])
def test_every_algorithm_and_back_end(algorithm, backend):
    s = haversack.solve(*SMALL, algorithm=algorithm, backend=backend, threads=2)
    assert (s.value, s.algorithm, s.backend) == (220, algorithm, backend.replace("auto", "cpu"))


@pytest.mark.parametrize(
    ("convert", "kind"),
    [
        (list, float),
        (np.array, float),
        (lambda numbers: np.array(numbers, dtype=np.float32), float),
        (lambda numbers: [np.float32(number) for number in numbers], float),
        (lambda numbers: (Decimal(str(number)) for number in numbers), Decimal),
    ],
)
def test_decimals_are_exact(convert, kind):
    s = haversack.solve(convert([1.5, 2.25, 3.5]), convert([0.1, 0.2, 0.3]), 0.3)
    assert (s.selected, s.value, s.weight) == ([0, 1], kind("3.75"), kind("0.3"))
    assert type(s.value) is kind and s.tolerance == 0


def test_a_whole_short_float_keeps_its_digits():
    assert haversack.solve(np.array([2**30], dtype=np.float32), [1], 1).value == 2**30


def test_integers_keep_all_their_digits():
    values = np.array([2**62 + 1, 2**62, 5], dtype=np.int64)
    s = haversack.solve(values, np.array([2**63, 2**63, 0], dtype=np.uint64), np.uint64(2**63))
    assert (s.value, s.weight, s.selected) == (2**62 + 6, 2**63, [0, 2])
    assert haversack.solve([10**30, -5, 2 * 10**30], [1, 0, 1], 1).value == 2 * 10**30


def test_whole_values_are_refused_rather_than_rounded():
    for values in ([2**63, 2**63, 40, 3, 2, -1], [1e20, 1e20, 40.0, 3.0, 2.0, 0.5]):
        with pytest.raises(ValueError, match="never rounded"):
            haversack.solve(values, [1, 1, 2, 1, 1, 1], 4)


def test_a_float_is_read_as_repr_writes_it():
    draw = random.Random(2)
    # Short binary fractions are the ones that lie halfway between two shortest decimals.
    ties = [draw.randrange(1, 2**20, 2) / 2 ** draw.randint(15, 30) for _ in range(3000)]
    for number in ties + [draw.random() * 10.0 ** draw.randint(-200, 200) for _ in range(500)]:
        s = haversack.solve([1, 0], [number, Decimal(0)], number)
        assert s.weight == Decimal(repr(number))


@pytest.mark.parametrize(
    "quantities", [[math.inf, "unlimited"], np.array([np.inf, 9]), [Decimal("inf"), "inf"]]
)
def test_a_quantity_may_be_unlimited(quantities):
    problem = pickle.loads(pickle.dumps(haversack.Problem([5, 9], [3, 5], 14, quantities)))
    s = haversack.Solver().solve(problem)
    assert (s.value, s.counts) == (24, [3, 1])
    with pytest.raises(ValueError, match="index 0 is unlimited and weighs nothing"):
        haversack.solve([1, 1], [0, 1], 5, quantities=quantities)


def test_floats_match_exact_brute_force():
    draw = random.Random(1)
    for _ in range(300):
        values, weights = (
            [draw.random() * 10 ** draw.randint(-9, 3) for _ in range(8)] for _ in "vw"
        )
        capacity = sum(draw.sample(weights, 4))

        def total(numbers, subset):
            return sum(Fraction(str(numbers[i])) for i in subset)

        subsets = (c for size in range(9) for c in itertools.combinations(range(8), size))
        fitting = [c for c in subsets if total(weights, c) <= Fraction(str(capacity))]
        best = max(total(values, subset) for subset in fitting)
        s = haversack.solve(values, weights, capacity)
        assert tuple(s.selected) in fitting and s.upper_bound >= float(best)
        assert not s.optimal or best - total(values, s.selected) <= s.tolerance


@pytest.mark.parametrize(
    ("values", "weights", "capacity", "message"),
    [
        ([1, math.nan], [1, 1], 1, "value at index 1"),
        ([1, 1, 1], [1, 1, math.inf], 1, "weight at index 2"),
        ([Decimal("NaN")], [1], 1, "value at index 0"),
        ([1, 1], [1, -0.5], 1, "index 1"),
        ([1, 1], np.array([1, -2]), 1, "index 1"),
        ([1, 1, 1], [1, 1], 1, "index 2"),
        ([1], [1], -1, "capacity"),
        ([1], [1], math.nan, "capacity"),
        (np.ones((2, 2)), [1, 1], 1, "dimension"),
    ],
)
def test_bad_numbers_raise_value_error(values, weights, capacity, message):
    with pytest.raises(ValueError, match=message):
        haversack.solve(values, weights, capacity)


def test_other_mistakes_have_their_own_errors():
    with pytest.raises(TypeError, match="index 1 is a str"):
        haversack.solve([1, "2"], [1, 1], 1)
    for setting in [
        {"algorithm": "x"},
        {"threads": -1},
        {"memory_limit": "lots"},
        {"time_limit": -1},
    ]:
        with pytest.raises(ValueError):
            haversack.solve(*SMALL, **setting)
    with pytest.raises(MemoryError, match=r"limit is 1\.00 MiB"):
        haversack.solve([1, 2, 3], [10**8] * 3, 2 * 10**8, algorithm="table", memory_limit="1MiB")
    with pytest.raises(haversack.DeviceError, match="no adapter matches"):
        haversack.solve(*SMALL, backend="gpu", adapter="no such card")


def test_quantities_and_sweeps():
    assert haversack.solve([5, 3], [4, 3], 10, quantities=[1, 9]).counts == [1, 2]
    sweep = haversack.sweep(*SMALL[:2], np.array([0, 30, 60]))
    assert sweep.values == [0, 160, 280] and sweep.solution(1).selected == [0, 1]


def test_limits_return_the_best_so_far_and_progress_is_reported():
    seen = []
    values, weights, capacity = eval(LONG)
    problem = values[:40_000], weights[:40_000], capacity
    options = {"algorithm": "hirschberg", "backend": "cpu", "time_limit": 1.5}
    s = haversack.solve(*problem, **options, progress=seen.append)
    assert s.status == "time_limit" and not s.optimal and 0 < s.value < s.upper_bound
    assert seen and seen[-1].cells >= seen[0].cells and 0 <= seen[-1].fraction < 1


def test_an_error_in_the_callback_stops_the_solve():
    with pytest.raises(ZeroDivisionError):
        haversack.solve(*eval(LONG), algorithm="hirschberg", progress=lambda _: 1 / 0)


def test_the_gil_is_released():
    # The solve ends only once this thread has run in the middle of it.
    started, seen, ended = threading.Event(), threading.Event(), []

    def progress(_):
        started.set()
        if seen.is_set():
            raise InterruptedError

    def solve():
        try:
            haversack.solve(*eval(LONG), algorithm="hirschberg", progress=progress, time_limit=30)
        except InterruptedError:
            ended.append(True)

    thread = threading.Thread(target=solve)
    thread.start()
    started.wait()
    # Were the GIL held, this thread would run only during callbacks, 50 ms apart.
    for _ in range(2000):
        time.sleep(0.0001)
    seen.set()
    thread.join()
    assert ended


@pytest.mark.parametrize(
    "call", ["solve(*p, algorithm='hirschberg')", "solve_many([p] * 3, algorithm='hirschberg')"]
)
@pytest.mark.skipif(sys.platform == "win32", reason="a child cannot be sent Ctrl-C alone")
def test_ctrl_c_stops_a_solve(call):
    # A background job starts with SIGINT ignored, and Python then installs no handler.
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    code += f"import haversack; p = ({LONG}); print(flush=True); haversack.{call}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as child:
        child.stdout.readline()
        time.sleep(1.5)
        child.send_signal(signal.SIGINT)
        try:
            assert "KeyboardInterrupt" in child.communicate(timeout=10)[1]
        finally:
            child.kill()


def batch(count):
    draw = random.Random(2)
    lists = [[draw.randint(1, 10**5) for _ in range(60)] for _ in range(2 * count)]
    return [(lists[2 * i], lists[2 * i + 1], 10**6) for i in range(count)]


def test_solve_many_keeps_the_order():
    problems = batch(40)
    assert haversack.solve_many(problems) == [haversack.solve(*problem) for problem in problems]
    assert haversack.solve_many([]) == []
    with pytest.raises(ValueError, match=r"problem 1: .*index 0"):
        haversack.solve_many([SMALL, ([1], [-1], 1)])
    with pytest.raises(MemoryError, match="problem 1: "):
        vast = ([2, 2, 3], [2**50, 2**50, 2**50 + 1], 2**51)
        haversack.solve_many([SMALL, vast], algorithm="hirschberg")


def test_the_device_is_reported_and_can_be_limited():
    problem = ([7, 9, 11, 13], [30_001, 40_000, 50_003, 60_000], 110_000)
    on_gpu = {"algorithm": "hirschberg", "backend": "gpu", "device_memory_limit": "256KiB"}
    solution = haversack.solve(*problem, **on_gpu)
    assert solution == haversack.solve(*problem)
    assert 0 < solution.device_cells <= solution.cells
    assert haversack.solve(*problem).device_cells == 0
    sweep = haversack.sweep(*problem[:2], [40_000, 110_000], **on_gpu)
    assert (sweep.values, sweep.backend, sweep.device) == ([9, 22], "gpu", solution.device)
    assert sweep.device_cells > 0
    plan = haversack.plan(*problem, **on_gpu)
    assert plan.fits and 0 < plan.device_bytes <= 256 * 1024 and plan.parked_bytes > 0
    with pytest.raises(haversack.DeviceError, match="no adapter matches"):
        haversack.solve(*problem, adapter="nonesuch")


def test_a_plan_that_does_not_fit_is_still_a_plan():
    problem = ([3, 4, 5], [2 * 10**9, 3 * 10**9 + 1, 4 * 10**9], 5 * 10**9)
    plan = haversack.plan(*problem, algorithm="hirschberg", backend="cpu", memory_limit="1GiB")
    assert not plan.fits and "limit" in plan.obstacle
    assert plan.host_bytes > plan.memory_limit and plan.device_bytes == 0
    assert pickle.loads(pickle.dumps(plan)) == plan


def test_a_time_limit_can_be_for_one_solve():
    solver, problem = haversack.Solver(algorithm="hirschberg"), haversack.Problem(*SMALL)
    assert solver.solve(problem, time_limit=0).status == "time_limit"
    assert solver.solve(problem).optimal


def test_pickles_of_release_1_load():
    solution, sweep = pickle.loads((Path(__file__).parent / "release_1.pickle").read_bytes())
    assert solution == haversack.solve(*SMALL) and solution.device_cells == 0
    assert (sweep.values, sweep.backend, sweep.solution(1).value) == ([60, 160], "cpu", 160)


def test_everything_pickles():
    problem = haversack.Problem([Decimal("1.5"), 2], [0.1, 0.2], 0.5, quantities=[3, 1])
    solver = haversack.Solver(algorithm="table", memory_limit="1GiB")
    things = (problem, solver, solver.solve(problem), solver.sweep(problem, [0.1]))
    copies = pickle.loads(pickle.dumps(things))
    assert copies == things and copies[1].solve(copies[0]) == things[2]
    assert b"haversack._" not in pickle.dumps(things)


def threaded_value(problem):
    return haversack.solve(*problem, algorithm="hirschberg", threads=2).value


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif(sys.platform == "win32", reason="there is no fork")
def test_a_forked_child_solves_after_its_parent():
    problems = batch(4)
    haversack.solve(*SMALL, backend="gpu")
    expected = [threaded_value(problem) for problem in problems]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(threaded_value, problems).get(60) == expected
        with pytest.raises(haversack.DeviceError, match="forked"):
            pool.apply_async(haversack.solve, SMALL, {"backend": "gpu"}).get(60)


def test_the_dask_example_runs_on_a_local_cluster():
    example = Path(__file__).parents[1] / "examples" / "dask_batch.py"
    run = subprocess.run([sys.executable, example], capture_output=True, text=True, timeout=180)
    make_problem = runpy.run_path(str(example))["make_problem"]
    solutions = haversack.solve_many(make_problem(seed) for seed in range(16))
    assert run.stdout.splitlines() == [f"{s.value} True" for s in solutions], run.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_importing_loads_neither_torch_nor_a_driver():
    code = """
import sys, haversack
haversack.solve([1, 2], [1, 1], 1)
print("torch" in sys.modules, "numpy" in sys.modules, "vulkan" in open("/proc/self/maps").read())
"""
    assert python(code).stdout == "False False False\n"


def test_the_command_is_installed():
    command = [Path(sys.executable).with_name("haversack"), "solve", "-", "--json"]
    run = subprocess.run(command, input="2 5\n3 4\n4 5\n", capture_output=True, text=True)
    assert run.stdout.startswith('{"value":4,')
    assert subprocess.run(command, input="x", capture_output=True, text=True).returncode == 2


def test_other_values_make_the_problem_that_building_it_again_would():
    draw, solver = random.Random(5), haversack.Solver()
    weights, quantities = [draw.randint(1, 40) / 4 for _ in range(12)], [1, 3, math.inf] * 4
    problem = haversack.Problem([0] * 12, weights, 30, quantities)
    for kind in [int, float, Decimal, np.float32] * 10:
        values = np.array([kind(draw.uniform(-5, 50)) for _ in weights])
        problem, built = (
            problem.with_values(values),
            haversack.Problem(values, weights, 30, quantities),
        )
        assert (problem.weights, problem.quantities) == (weights, quantities)
        assert problem == built == pickle.loads(pickle.dumps(problem))
        ours, theirs = solver.solve(problem), solver.solve(built)
        assert (ours.value, type(ours.value)) == (theirs.value, type(theirs.value))


@pytest.mark.parametrize(
    ("values", "cause"),
    [([0], "1 values"), ([0, math.nan], "index 1"), ([1, 1], "unlimited and weighs nothing")],
)
def test_other_values_are_checked(values, cause):
    with pytest.raises(ValueError, match=cause):
        haversack.Problem([0, 1], [0, 1], 5, [math.inf, 1]).with_values(values)


def test_a_sweep_of_all_budgets_gives_every_step():
    curve = haversack.sweep([5, 4, 1], [3, 2, 4], "all")
    assert (curve.budgets, curve.values) == ([0, 2, 3, 5, 9], [0, 4, 5, 9, 10])
    assert haversack.sweep([5, 4, 1], [3, 2, 4], "all", capacity=4).budgets == [0, 2, 3]
    curve.solver.release_memory()
    assert curve.solution(3).selected == [0, 1]
