"""Summarise episodes or trials in the JSON form of `dreamavoid report`, which docs/reports.md describes."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.results import EpisodeResult
from dreamavoid_gym.methods import CONTROLS, PRESETS
from dreamavoid_gym.reporting.comparison import compare
from dreamavoid_gym.reporting.hazards import hazard_figures
from dreamavoid_gym.reporting.sheet import quoted
from dreamavoid_gym.reporting.statistics import wilson_interval
from dreamavoid_gym.reporting.tally import Tallies, Tally, Task, tally_results
from dreamavoid_gym.reporting.text import format_report
from dreamavoid_gym.reporting.yardsticks import controls, headroom

__all__ = ["format_report", "success_figures", "summarise", "summarise_results"]


def summarise_results(results: Iterable[EpisodeResult], reference: str | None = None) -> dict[str, Any]:
    """Summarise episodes, comparing every method with `reference`: by default `base`, if it ran."""
    return summarise(tally_results(results), reference)


def summarise(tallies: Tallies, reference: str | None) -> dict[str, Any]:
    if not tallies:
        raise DreamAvoidError("There is nothing to report: no episode has finished yet.")
    reference = _find_reference(tallies, reference)
    rank = {method: place for place, method in enumerate(PRESETS)}
    order = sorted(tallies, key=lambda method: (method != reference, rank.get(method, len(rank)), method.casefold()))
    benchmarks: dict[str, Tallies] = defaultdict(lambda: defaultdict(dict))
    tasks: dict[Task, Tallies] = defaultdict(dict)
    for method in order:
        for task, tally in tallies[method].items():
            tasks[task][method] = {task: tally}
            if task.benchmark is not None:
                benchmarks[task.benchmark][method][task] = tally
    return {
        **_pool({method: tallies[method] for method in order}, reference),
        "tasks": [_one_task(task, part, reference) for task, part in tasks.items()],
        "benchmarks": {name: _pool(part, reference) for name, part in benchmarks.items()},
    }


def _find_reference(methods: Collection[str], wanted: str | None) -> str | None:
    if wanted is None:
        return "base" if "base" in methods else None
    if wanted in methods:
        return wanted
    alike = [method for method in methods if method.casefold() == wanted.casefold()]
    if len(alike) != 1:
        choices = ", ".join(map(quoted, sorted(methods)))
        raise DreamAvoidError(f"The reference {quoted(wanted)} is not among the methods. Choose one of: {choices}.")
    return alike[0]


def _pool(tallies: Tallies, reference: str | None) -> dict[str, Any]:
    methods = {method: _describe(method, tasks.values()) for method, tasks in tallies.items()}
    reference = reference if reference in tallies else None  # One benchmark of several may lack it.
    return {"reference": reference, "methods": methods, **_contrasts(tallies, reference), "controls": controls(tallies)}


def _one_task(task: Task, tallies: Tallies, reference: str | None) -> dict[str, Any]:
    methods = {
        method: {
            **success_figures(own.values()),
            "interventions": own[task].interventions,
            "hazards": hazard_figures(method, [own[task].hazards]),
        }
        for method, own in tallies.items()
    }
    return {"benchmark": task.benchmark, "task": task.name, "methods": methods, **_contrasts(tallies, reference)}


def _contrasts(tallies: Tallies, reference: str | None) -> dict[str, Any]:
    if reference is None or reference not in tallies:
        return {"comparisons": [], "headroom": None}
    comparisons = [
        {"method": method, "reference": reference, **compare(tasks, tallies[reference])}
        for method, tasks in tallies.items()
        if method != reference
    ]
    return {"comparisons": comparisons, "headroom": headroom(tallies, reference)}


def success_figures(tallies: Collection[Tally]) -> dict[str, Any]:
    successes, trials = sum(tally.successes for tally in tallies), sum(tally.trials for tally in tallies)
    return {
        "successes": successes,
        "trials": trials,
        "errors": sum(tally.errors for tally in tallies),
        "rate": successes / trials if trials else None,
        "ci": list(wilson_interval(successes, trials)),
    }


def _describe(method: str, tallies: Collection[Tally]) -> dict[str, Any]:
    success = success_figures(tallies)
    recorded = any(tally.interventions is not None for tally in tallies)
    interventions = sum(tally.interventions or 0 for tally in tallies)
    seconds = sum(tally.intervention_seconds for tally in tallies)
    return {
        **success,
        "privileged": method.casefold() == "oracle" or any(tally.privileged for tally in tallies),
        "control": method in CONTROLS,
        "interventions_per_episode": interventions / success["trials"] if recorded and success["trials"] else None,
        "seconds_per_intervention": seconds / interventions if interventions else None,
        "fallbacks": sum(tally.fallbacks for tally in tallies) if recorded else None,
        "proposers": sorted({proposer for tally in tallies for proposer in tally.proposers}),
        "hazards": hazard_figures(method, (tally.hazards for tally in tallies)),
    }
