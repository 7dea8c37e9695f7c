"""The one runner: every method meets the same initial states and policy noise, and each episode is saved as it ends."""

import hashlib
import sys
import traceback
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation import results
from dreamavoid_gym.evaluation.episode import play
from dreamavoid_gym.evaluation.results import EpisodeResult
from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.evaluation.workers import run_jobs
from dreamavoid_gym.files import claim_folder
from dreamavoid_gym.wrapper import DreamAvoidWrapper

TROUBLE_LIMIT = 3  # Episodes of one method, among TROUBLE_SPAN seeds in a row, with a crash or a fallback.
TROUBLE_SPAN = 10


def evaluate(
    setups: Sequence[Setup], methods: Sequence[str], seeds: range, out: Path, workers: int | None = None
) -> list[EpisodeResult]:
    """Run the episodes that `out` lacks, crashed ones included, and return all that were asked for."""
    for setup in setups:
        with closing(setup):
            for method in methods:  # A set-up that cannot work is refused before anything is written.
                _wrapped(setup, method).attach(setup.env)
        if setup.checkpoint and setup.checkpoint.trained_for != setup.names:
            print(
                f"Note: the checkpoint was trained for {setup.checkpoint.trained_for}, not {setup.names}.",
                file=sys.stderr,
            )
    settings = {"seed": seeds.start} | {f"task {setup.task.name}": _describe(setup) for setup in setups}
    claim_folder(out / results.SETTINGS_FILE, settings, results.RESULTS_FORMAT)
    return [result for setup in setups for result in _evaluate_task(setup, methods, seeds, out, workers)]


def run_episode(setup: Setup, method: str, seed: int) -> EpisodeResult:
    policy = _wrapped(setup, method)
    labels = EpisodeResult(setup.task.name, method, seed, None, privileged=policy.oracle is not None)
    decisions = []
    try:
        for moment in play(policy.attach(setup.env), policy, seed):
            if moment.info["dreamavoid"]["replanned"] and policy.decision:
                decisions.append(policy.decision)
    except DreamAvoidError:
        raise
    except Exception:  # Counted apart and retried on resume; never a failure of the policy.
        setup.close()
        return replace(labels, error=traceback.format_exc())
    interventions = [decision for decision in decisions if decision.intervened]
    return replace(
        labels,
        success=moment.success,
        steps=moment.step,
        interventions=len(interventions),
        intervention_seconds=sum((decision.seconds for decision in interventions), 0.0),
        fallbacks=sum(decision.fallback is not None for decision in decisions),
        proposer=policy.proposer_name if interventions else None,
        decisions=[decision.as_dict() for decision in decisions],
    )


@dataclass(frozen=True)
class _SavedEpisode:
    setup: Setup
    out: Path

    def __call__(self, job: tuple[str, int]) -> EpisodeResult:
        result = run_episode(self.setup, *job)
        results.save_result(self.out, result)
        return result


def _evaluate_task(
    setup: Setup, methods: Sequence[str], seeds: range, out: Path, workers: int | None
) -> list[EpisodeResult]:
    # Seed by seed, so that a run cut short is still paired.
    paths = {
        (method, seed): results.result_path(out, setup.task.name, method, seed) for seed in seeds for method in methods
    }
    done = {job: results.load_result(path) for job, path in paths.items() if path.exists()}
    jobs = [job for job in paths if job not in done or done[job].error]
    if len(jobs) < len(paths):
        print(f"{len(paths) - len(jobs)} episodes are already in {out}, and are not run again.", file=sys.stderr)
    stopped = None
    with closing(setup), closing(run_jobs(_SavedEpisode(setup, out), jobs, workers, setup.is_light)) as finished:
        for result in tqdm(finished, setup.task.name, len(paths), unit="episode", initial=len(paths) - len(jobs)):
            done[result.method, result.seed] = result
            recent = [done.get((result.method, result.seed - back)) for back in range(TROUBLE_SPAN)]
            if _troubled(result) and sum(map(_troubled, recent)) >= TROUBLE_LIMIT:
                stopped = result
                break
    if stopped:
        _void_fallbacks(out, [path for (method, _), path in paths.items() if method == stopped.method])
        raise DreamAvoidError(
            f"Stopped: {stopped.method} crashed or fell back to the base policy in {TROUBLE_LIMIT} of "
            f"{TROUBLE_SPAN} seeds in a row. Those run again on resume. The last cause:\n{_cause(stopped)}"
        )
    return [done[job] for job in paths]


def _troubled(result: EpisodeResult | None) -> bool:
    return bool(result and (result.error or result.fallbacks))


def _void_fallbacks(out: Path, paths: list[Path]) -> None:
    """Turn a broken method's fallback episodes into errors, as they measured the base policy under its name."""
    for result in map(results.load_result, filter(Path.exists, paths)):
        if result.fallbacks:
            results.save_result(out, replace(result, success=None, error=_cause(result)))


def _cause(result: EpisodeResult) -> str:
    return result.error or next(decision["fallback"] for decision in result.decisions if decision["fallback"])


def _wrapped(setup: Setup, method: str) -> DreamAvoidWrapper:
    return DreamAvoidWrapper(setup.policy, setup.checkpoint, method=method)


def _describe(setup: Setup) -> dict[str, Any]:
    """Name the checkpoint by its content, so that moving it is no change and retraining it is one."""
    digest = hashlib.sha256()
    for path in sorted(setup.checkpoint_folder.rglob("*")) if setup.checkpoint_folder else []:
        if path.suffix in (".json", ".safetensors"):
            digest.update(path.read_bytes())
    checkpoint = digest.hexdigest()[:16] if setup.checkpoint_folder else None
    return {**setup.names, "checkpoint": checkpoint}
