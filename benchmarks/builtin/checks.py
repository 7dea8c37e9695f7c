"""What the built-in tasks need."""

from dreamavoid_gym.envs.gl import renderer_name

USUAL_POLICY = "small"
START_SERVER = "dreamavoid serve --policy SPEC"
CHECKS = {"renderer": renderer_name}
