"""The names of LIBERO's 40 evaluation tasks, such as `object/0`. Needs no LIBERO."""

from dreamavoid_gym.errors import DreamAvoidError

STEP_LIMITS = {"spatial": 220, "object": 280, "goal": 300, "10": 520}
TASKS_PER_SUITE = 10
TASKS = tuple(f"{suite}/{index}" for suite in STEP_LIMITS for index in range(TASKS_PER_SUITE))

_TASK_FORM = f"SUITE/INDEX, with SUITE one of {', '.join(STEP_LIMITS)} and INDEX from 0 to {TASKS_PER_SUITE - 1}"


def parse_tasks(text: str) -> list[str]:
    """Return the tasks that a comma list of tasks, suites and `all` names, in order and without repeats."""
    chosen: list[str] = []
    for part in text.split(","):
        name = part.strip().removeprefix("libero_")
        matches = [task for task in TASKS if name in ("all", task, task.partition("/")[0])]
        if not matches:
            raise DreamAvoidError(
                f"Unknown LIBERO task {part.strip()!r}. Use 'all', a SUITE, or {_TASK_FORM}; join several with commas."
            )
        chosen += matches
    return list(dict.fromkeys(chosen))


def split_task(task: str) -> tuple[str, int]:
    """Return one task's suite and its index in LIBERO's default order."""
    if task not in TASKS:
        raise DreamAvoidError(f"Unknown LIBERO task {task!r}. Use {_TASK_FORM}.")
    suite, index = task.split("/")
    return suite, int(index)


def step_limit(task: str) -> int:
    return STEP_LIMITS[split_task(task)[0]]


def has_demonstrator(task: str) -> bool:
    return split_task(task)[0] == "object"
