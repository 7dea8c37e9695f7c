"""The built-in PiperX tasks. Importing this registers them; MuJoCo loads when one is made."""

import gymnasium as gym

# Each task's module, class and step limit.
_TASKS = {
    "cup": ("cup_sleeving", "CupSleeving", 360),
    "charger": ("charger_plugging", "ChargerPlugging", 240),
    "cap": ("cap_opening", "CapOpening", 240),
    "screw": ("screw_insertion", "ScrewInsertion", 240),
}
BUILTIN_TASKS = {task: f"DreamAvoid/{name}-v0" for task, (_, name, _) in _TASKS.items()}

for _task, (_module, _name, _steps) in _TASKS.items():
    # The passive checker would refuse a first step taken with the cameras off.
    gym.register(
        BUILTIN_TASKS[_task], f"{__name__}.{_module}:{_name}", max_episode_steps=_steps, disable_env_checker=True
    )
