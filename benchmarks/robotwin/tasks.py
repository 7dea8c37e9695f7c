"""The paper's eight RoboTwin tasks. Needs no RoboTwin."""

from dreamavoid_gym.errors import DreamAvoidError

PAPER_STEP_LIMITS = {
    "hanging_mug": 900,
    "handover_block": 800,
    "stack_bowls_three": 1200,
    "stack_blocks_three": 1200,
    "place_phone_stand": 400,
    "stamp_seal": 400,
    "place_can_basket": 700,
    "move_stapler_pad": 400,
}


def parse_tasks(text: str) -> list[str]:
    """Return the tasks that a comma list of names and `all` gives, in order and without repeats."""
    chosen: list[str] = []
    for name in map(str.strip, text.split(",")):
        if not name.isidentifier():
            raise DreamAvoidError(
                f"{name!r} is not the name of a RoboTwin task. Use 'all' ({', '.join(PAPER_STEP_LIMITS)}) or any "
                "task in the checkout's envs/ folder; join several with commas."
            )
        chosen += PAPER_STEP_LIMITS if name == "all" else [name]
    return list(dict.fromkeys(chosen))
