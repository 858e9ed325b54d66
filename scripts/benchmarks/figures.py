"""Measures CPU time, and prints results with their targets."""

import resource
import shlex
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from statistics import geometric_mean, median

TARGET_LINES: list[str] = []  # a line for each target, printed again at the end


def _format_line(label: str, values: Sequence[float], unit: str, digits: int) -> str:
    range_text = f"  ({min(values):,.{digits}f} to {max(values):,.{digits}f})" if len(values) > 1 else ""
    return f"  {label:66} {median(values):10,.{digits}f} {unit}{range_text}"


def print_result(label: str, values: Sequence[float], unit: str, digits: int = 1) -> None:
    print(_format_line(label, values, unit, digits), flush=True)


def check_target(
    label: str,
    values: Sequence[float],
    unit: str,
    digits: int = 2,
    minimum: float | None = None,
    maximum: float | None = None,
) -> None:
    """Prints a result, and whether its median meets the bound `minimum` or `maximum`. Adds it to TARGET_LINES."""
    is_met = median(values) >= minimum if minimum is not None else maximum is not None and median(values) <= maximum
    target = f"at least {minimum:,g}" if minimum is not None else f"at most {maximum:,g}"
    TARGET_LINES.append(f"{_format_line(label, values, unit, digits):108} {target}: {'met' if is_met else 'MISSED'}")
    print(TARGET_LINES[-1], flush=True)


def report_unmeasured(label: str, requirement: str) -> None:
    TARGET_LINES.append(f"  {label:66} not measured: it needs {requirement}")
    print(TARGET_LINES[-1], flush=True)


def get_percentile(values: Sequence[float], fraction: float) -> float:
    return sorted(values)[min(len(values) - 1, int(fraction * len(values)))]


def measure_cpu_seconds(function: Callable[[], object]) -> float:
    """Returns the CPU time of calling `function`, including that of the child processes that it waits for."""

    def get_cpu_time() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start_time = get_cpu_time()
    function()
    return get_cpu_time() - start_time


def measure_command_seconds(template: str, **fields: object) -> float:
    """Returns the CPU time of the command `template`, with `fields` substituted, including its start-up."""
    command = [word.format(**fields) for word in shlex.split(template)]
    return measure_cpu_seconds(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))


def measure_peer_seconds(template: str, seconds: float, **fields: object) -> float:
    """Returns the CPU time that the peer's command `template` takes for `seconds` of audio, excluding start-up."""
    return measure_command_seconds(template, seconds=seconds, **fields) - measure_command_seconds(
        template, seconds=0, **fields
    )


def run_interleaved(runners: Mapping[str, Callable[[], float]], repeats: int) -> dict[str, list[float]]:
    """Returns each runner's results. The runs are interleaved, so that a drift in CPU speed affects all equally."""
    rounds = [[runner() for runner in runners.values()] for _ in range(repeats)]
    return dict(zip(runners, map(list, zip(*rounds, strict=True)), strict=True))


def get_geometric_means(values_by_load: Sequence[Sequence[float]]) -> list[float]:
    """Returns, for each round, the geometric mean over all loads."""
    return [geometric_mean(round_values) for round_values in zip(*values_by_load, strict=True)]


def get_ratios(peer_values: Sequence[float], own_values: Sequence[float]) -> list[float]:
    return [peer_value / own_value for peer_value, own_value in zip(peer_values, own_values, strict=True)]
