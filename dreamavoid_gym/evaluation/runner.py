"""The one runner: every method meets the same initial states and policy noise, and each episode is saved as it ends."""

import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation import results
from dreamavoid_gym.evaluation.actions import SEEDS_WITH_ACTIONS, save_actions
from dreamavoid_gym.evaluation.outcome import run_episode
from dreamavoid_gym.evaluation.process import Lost
from dreamavoid_gym.evaluation.results import EpisodeResult
from dreamavoid_gym.evaluation.run_record import claim_run, task_settings
from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.evaluation.shortlists import Shortlists, save_shortlists
from dreamavoid_gym.evaluation.survey import check_simulator, survey
from dreamavoid_gym.evaluation.workers import Workers, working
from dreamavoid_gym.files import sole_writer
from dreamavoid_gym.methods import LEARNED_SELECTORS, preset

TROUBLE_LIMIT = 3  # Episodes of one method, among TROUBLE_SPAN seeds in a row, with a crash or a fallback.
TROUBLE_SPAN = 10

Job = tuple[str, int]  # A method and a seed.


def evaluate(
    setups: Sequence[Setup], methods: Sequence[str], seeds: range, out: Path, workers: Workers | int | None = None
) -> list[EpisodeResult]:
    """`complete_run`, with every result and its decisions read into memory."""
    return list(map(results.load_result, complete_run(setups, methods, seeds, out, workers)))


def complete_run(
    setups: Sequence[Setup], methods: Sequence[str], seeds: range, out: Path, workers: Workers | int | None = None
) -> list[Path]:
    """Run the episodes that `out` lacks, crashed ones included, and return the files of all that were asked for."""
    with working(workers) as workers:
        # A set-up that cannot work is refused before anything is written.
        settings = [task_settings(setup, methods, seeds.start, workers) for setup in setups]
        surveys = [survey(setup, seeds.start, workers) for setup in setups]
        with sole_writer(out, "episodes"):
            claim_run(out, setups, settings, surveys, seeds.start)
            (out / results.FINISHED_FILE).unlink(missing_ok=True)
            jobs = [(method, seed) for seed in seeds for method in methods]  # So a run cut short is still paired.
            errors = sum(
                _complete_task(setup, found.simulator, jobs, out, workers)
                for setup, found in zip(setups, surveys, strict=True)
            )
            if not errors:
                (out / results.FINISHED_FILE).touch()
    return [results.result_path(out, setup.task.name, *job) for setup in setups for job in jobs]


def _run_job(simulator: dict[str, str], setup: Setup, job: Job) -> tuple[EpisodeResult, np.ndarray, Shortlists]:
    check_simulator(setup, simulator)
    actions: list[np.ndarray] = []
    shortlists = Shortlists()
    dreams = preset(job[0]).selector in LEARNED_SELECTORS
    return run_episode(setup, *job, actions, shortlists if dreams else None), np.array(actions), shortlists


def _complete_task(setup: Setup, simulator: dict[str, str], jobs: list[Job], out: Path, workers: Workers) -> int:
    """Return the number of errors."""
    name, missing, troubled, errors = setup.task.name, list[Job](), set[Job](), 0
    for job in jobs:
        saved = results.saved_result(results.result_path(out, name, *job))
        if saved is None or saved.error or saved.success is None:
            missing.append(job)
        elif saved.fallbacks:
            troubled.add(job)
    if earlier := len(jobs) - len(missing):
        print(f"{earlier} episodes are already in {out}, and are not run again.", file=sys.stderr)
    with closing(workers.run(partial(_run_job, simulator), setup, missing)) as ended:
        for (method, seed), played in tqdm(ended, name, len(jobs), unit="episode", initial=earlier):
            if isinstance(played, Lost):
                result = EpisodeResult(name, method, seed, None, played.reason, privileged=method == "oracle")
            else:
                result, actions, shortlists = played
                if not result.error and seed - jobs[0][1] < SEEDS_WITH_ACTIONS:
                    save_actions(out, result, actions)
                    if shortlists:
                        save_shortlists(out, result, shortlists)
            if result.error or result.fallbacks:
                troubled.add((method, seed))
                _stop_if_broken(out, result, sorted(each for other, each in troubled if other == method))
            results.save_result(out, result)
            if result.error and not errors:
                tqdm.write(f"{method} crashed at seed {seed}:\n{result.error}", sys.stderr)
            errors += result.error is not None
    return errors


def _stop_if_broken(out: Path, last: EpisodeResult, troubled: list[int]) -> None:
    """Stop, turning the method's fallback episodes into errors, as they measured the base policy under its name."""
    spans = zip(troubled, troubled[TROUBLE_LIMIT - 1 :], strict=False)
    if not any(first <= last.seed <= final < first + TROUBLE_SPAN for first, final in spans):
        return
    for seed in troubled:
        path = results.result_path(out, last.task, last.method, seed)
        result = last if seed == last.seed else results.load_result(path)
        results.save_result(out, replace(result, success=None, error=result.trouble))
    raise DreamAvoidError(
        f"Stopped: {last.method} crashed or fell back to the base policy in {TROUBLE_LIMIT} of "
        f"{TROUBLE_SPAN} seeds in a row. Those run again on resume. The last cause:\n{last.trouble}"
    )
