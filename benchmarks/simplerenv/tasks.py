"""The paper's 12 SimplerEnv tasks, named as in `bridge/stack_cube`. Needs no simulator."""

from dreamavoid_gym.errors import DreamAvoidError

STEP_LIMIT = 300  # GR00T's, for every task. SimplerEnv's own limits are 60 to 120.
EPISODES = 200
TASKS = (
    "bridge/spoon_on_towel",
    "bridge/carrot_on_plate",
    "bridge/put_eggplant_in_basket",
    "bridge/stack_cube",
    "bridge/put_eggplant_in_sink",
    "bridge/close_drawer",
    "bridge/open_drawer",
    "fractal/pick_coke_can",
    "fractal/pick_object",
    "fractal/move_near",
    "fractal/open_drawer",
    "fractal/close_drawer",
)

_ROBOT_NAMES = {"bridge": "widowx", "fractal": "google_robot"}


def parse_tasks(text: str) -> list[str]:
    """Return the tasks that a comma list of tasks, suites and `all` names, in order and without repeats.

    A task may also go by SimplerEnv's name for it, or without its suite if only one suite has it.
    """
    chosen: list[str] = []
    for name in map(str.strip, text.split(",")):
        matches = [task for task in TASKS if name in ("all", task, simulator_name(task), *task.split("/"))]
        if not matches:
            raise DreamAvoidError(f"Unknown SimplerEnv task {name!r}. Use all, bridge, fractal or {', '.join(TASKS)}.")
        if name != "all" and len({suite_of(task) for task in matches}) > 1:
            raise DreamAvoidError(f"Both robots have a task {name!r}. Use {' or '.join(matches)}.")
        chosen += matches
    return list(dict.fromkeys(chosen))


def suite_of(task: str) -> str:
    if task not in TASKS:
        raise DreamAvoidError(f"Unknown SimplerEnv task {task!r}. Use one of {', '.join(TASKS)}.")
    return task.partition("/")[0]


def has_drawer(task: str) -> bool:
    return task.endswith("_drawer")


def simulator_name(task: str) -> str:
    return f"{_ROBOT_NAMES[suite_of(task)]}_{task.partition('/')[2]}"
