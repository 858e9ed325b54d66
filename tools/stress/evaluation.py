"""Decides whether a stress run met its target, and identifies the bottleneck."""

from chiplane.tools.live.monitor import Report

MAX_LATE_FRACTION = 0.0001  # of lane frames
SATURATED_CORE_FRACTION = 0.75  # of one core, for a single process
SATURATED_BUDGET_FRACTION = 0.85  # of the machines' CPU budget


def describe_bottleneck(report: Report) -> str:
    """Names the resource that is exhausted, or else the current usage."""
    machines, mixer_cost = report["machines"], report["mixer_cost"]
    costliest = max(machines, key=lambda machine: machine["cost"], default=None)
    parked_count = sum(machine["state"] == "parked" for machine in machines)
    usage = f"machines use {report['machine_cost']:.2f} of their budget of {report['machine_budget']:.2f} cores"
    if report["errors"]:
        return f"faults: {report['errors'][0]}"
    if mixer_cost > SATURATED_CORE_FRACTION:
        return f"the mixer: it uses {mixer_cost:.0%} of a core, and is limited to one"
    if costliest and costliest["cost"] > SATURATED_CORE_FRACTION:
        return f"one machine: {costliest['name']} needs {costliest['cost']:.0%} of a core"
    if parked_count or report["machine_cost"] > SATURATED_BUDGET_FRACTION * report["machine_budget"]:
        return f"CPU: {usage}, and {parked_count:,} are parked"
    if report["all_sounding_seconds"] is None:
        return "starting: not every machine produced output before the end"
    if report["output_underflow"]:
        return "scheduling: the mixer was delayed by another program or by a pause of the whole computer"
    if not report["held"]:
        return f"scheduling: {usage}, but some were stopped or woke late; try a larger --latency"
    return f"none yet: {usage}, and the mixer uses {mixer_cost:.0%} of a core"


def evaluate_run(report: Report, late_frames: int, total_frames: int) -> Report:
    """Returns `report` with the verdict. The two lane frame counts exclude underflow that injected faults caused."""
    late_fraction = late_frames / max(1, total_frames)
    has_met_target = (
        report["all_sounding_seconds"] is not None
        and late_fraction <= MAX_LATE_FRACTION
        and not report["output_underflow"]
        and not report["errors"]
    )
    evaluated = {**report, "late_share": late_fraction, "held": has_met_target}
    return {**evaluated, "bottleneck": describe_bottleneck(evaluated)}


def format_summary(report: Report) -> list[str]:
    """Returns the lines that summarize a final report."""
    lines = [
        f"{'Met' if report['held'] else 'Missed'} the target with {len(report['machines']):,} machines and "
        f"{report['clips']:,} clips.",
        f"{report['late_share']:.4%} of lane frames late; {report['output_underflow']:,} frames of output underflow.",
    ]
    if report["machines"] and report["all_sounding_seconds"] is not None:
        memory = f", at {report['pss_mb_each']} MB PSS each" if report["pss_mb_each"] else ""
        lines.append(f"All machines produced output within {report['all_sounding_seconds']} s{memory}.")
    if chaos := report.get("chaos"):
        lines.append(f"Chaos: {chaos['kills']:,} kills and {chaos['stalls']:,} stalls; their underflow is excluded.")
    if "limit" in report:
        lines.append(f"Largest count that met the target: {report['limit']:,}.")
    return [*lines, f"Bottleneck: {report['bottleneck']}."]
