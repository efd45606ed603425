"""`routes`, as PettingZoo users import it."""

from functools import partial

from atc_marl.envs.factory import make_aec_env, make_env

parallel_env = partial(make_env, "routes")
env = raw_env = partial(make_aec_env, "routes")
