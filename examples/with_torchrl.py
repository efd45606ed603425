"""TorchRL's PettingZoo wrapper. Needs the [torchrl] extra."""

from torchrl.envs import PettingZooWrapper, check_env_specs

import atc_marl

# Aircraft finish at different times: the mask says who still flies, and the last one ends it.
env = PettingZooWrapper(
    atc_marl.make_env("conflict", backend="compiled"), use_mask=True, done_on_any=False
)
check_env_specs(env)
episode = env.rollout(max_steps=200)
print(episode["next", "aircraft", "reward"].sum(dim=0))
