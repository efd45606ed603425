"""The engine with one world, as a PettingZoo `ParallelEnv`."""

import copy
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from pettingzoo import ParallelEnv

from atc_marl.actions import ActionSpace
from atc_marl.compute import Array
from atc_marl.engine import Engine
from atc_marl.envs.display import RENDER_FPS, RENDER_MODES, Display
from atc_marl.errors import InputError, unknown
from atc_marl.scenarios.model import Scenario
from atc_marl.scenarios.seeds import consecutive_seeds
from atc_marl.traffic.scoring import SCORE_NAMES
from atc_marl.traffic.view import Traffic

_WHOLE_NUMBER = (int, np.integer)
Infos = dict[str, dict[str, float]]


class AtcEnv(ParallelEnv):  # type: ignore[misc]
    def __init__(self, engine: Engine, render_mode: str | None, reward_breakdown: bool) -> None:
        self.engine, self.render_mode = engine, render_mode
        self.metadata = {
            "name": f"{engine.task.name}_v0",
            "render_modes": RENDER_MODES,
            "render_fps": RENDER_FPS,
            "is_parallelizable": True,
        }
        self._slots = {f"aircraft_{slot}": slot for slot in engine.task.source.agent_slots}
        self.possible_agents = list(self._slots)
        self.agents: list[str] = []
        self.observation_spaces = dict.fromkeys(self.possible_agents, engine.observer.space)
        # Separate objects, so that each agent's sampling can be seeded on its own.
        self.action_spaces = {agent: copy.copy(engine.pilot.space) for agent in self._slots}
        self._breakdown = [f"reward/{name}" for name in engine.rewarder.names if reward_breakdown]
        self._display = None if render_mode is None else Display(render_mode)
        self._next_seeds: Array | None = None

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> ActionSpace:
        return self.action_spaces[agent]

    @property
    def state_space(self) -> Box:
        return self.engine.state_space

    @property
    def max_cycles(self) -> int:
        return self.engine.max_cycles

    @max_cycles.setter
    def max_cycles(self, cycles: int) -> None:
        self.engine.max_cycles = cycles

    @property
    def traffic(self) -> Traffic:
        return self.engine.traffic

    @property
    def scenario(self) -> Scenario:
        return self.engine.task.source.scenario(int(self.engine.seeds[0]))

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, Array], Infos]:
        source = self.engine.task.source
        if seed is not None or self._next_seeds is None:
            seeds = consecutive_seeds(source.unseeded_start() if seed is None else seed, 1)
        else:
            seeds = self._next_seeds
        self._next_seeds = source.following(seeds, 1)
        observation = self.engine.reset(seeds)[0]
        self.agents = self._live(self.possible_agents)
        if self._display:
            self._display.after_reset(self.engine)
        no_reward = np.zeros((len(self._breakdown), *self.engine.active.shape))
        return self._by_agent(self.agents, observation), self._infos(self.agents, no_reward)

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Array], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        self.engine.traffic  # noqa: B018 - raises before the first reset
        agents = self.agents
        joint = self._joint_action(actions)
        if not agents:
            return {}, {}, {}, {}, {}
        step = self.engine.step(joint)
        self.agents = self._live(agents)
        if self._display:
            self._display.after_step(step)
        return (
            self._by_agent(agents, step.observation[0]),
            self._by_agent(agents, step.reward.tolist()[0]),
            self._by_agent(agents, step.terminated.tolist()[0]),
            self._by_agent(agents, step.truncated.tolist()[0]),
            self._infos(agents, step.reward_terms),
        )

    def _live(self, agents: list[str]) -> list[str]:
        live = self.engine.live.tolist()[0]
        return [agent for agent in agents if live[self._slots[agent]]]

    def _joint_action(self, actions: Mapping[str, Any]) -> Array:
        if not isinstance(actions, Mapping):
            raise InputError(f"step() takes a dict from agent to action, not {actions!r:.60}.")
        if not actions.keys() <= self._slots.keys():
            raise unknown("agent", (actions.keys() - self._slots.keys()).pop(), self._slots)
        shape = self.engine.pilot.shape
        joint = np.zeros(self.engine.active.shape + shape)
        row, acting = joint[0], self.agents
        if self.engine.has_waiting:
            acting = [agent for agent in acting if self.engine.active[0, self._slots[agent]]]
        for agent in acting:
            action = actions.get(agent)
            is_whole_number = not shape and isinstance(action, _WHOLE_NUMBER)
            row[self._slots[agent]] = action if is_whole_number else self._checked(agent, action)
        return joint

    def _checked(self, agent: str, action: Any) -> Array:
        if action is None:
            raise InputError(f"The action for {agent} is missing.")
        shape = self.engine.pilot.shape
        try:
            values = np.asarray(action, float)
            if values.shape == shape:
                return values
            # One number is one number, bare or in a list.
            if values.size == math.prod(shape) == 1:
                return values.reshape(shape)
            fault = f"it has shape {values.shape}, not {shape}"
        except (TypeError, ValueError) as error:
            fault = str(error)
        space = self.engine.pilot.space
        raise InputError(f"The action for {agent}, {action!r:.60}, is not from {space}: {fault}.")

    def _by_agent(self, agents: list[str], values: Any) -> dict[str, Any]:
        return {agent: values[self._slots[agent]] for agent in agents}

    def _infos(self, agents: list[str], reward_terms: Array) -> Infos:
        names: tuple[str, ...]
        names, rows = SCORE_NAMES, self.engine.traffic._moment.scores.tolist()[0]
        more = dict(zip(self._breakdown, reward_terms, strict=False)) if self._breakdown else {}
        if self.engine.has_waiting:
            more["waiting"] = self.engine.waiting.astype(int)
        if more:
            names, columns = (*names, *more), [values[0].tolist() for values in more.values()]
            rows = [(*row, *extra) for row, *extra in zip(rows, *columns, strict=True)]
        # `strict` would make this, the slowest line of a step, a third slower.
        return {agent: dict(zip(names, rows[self._slots[agent]])) for agent in agents}  # noqa: B905

    def state(self) -> Array:
        state: Array = self.engine.state()[0]
        return state

    def render(self) -> Array | None:
        if self._display is None:
            raise InputError("To render, pass render_mode='rgb_array' or 'human' to make_env().")
        return self._display.render()

    def close(self) -> None:
        if self._display:
            self._display.close()
