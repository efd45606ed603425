"""Action schemes: functions from an action to a selected heading, CAS and perhaps altitude."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from gymnasium.spaces import Box, Discrete

from atc_marl.compute import Array, Record, kernel
from atc_marl.errors import InputError
from atc_marl.scenarios.model import MAX_ALTITUDE_M, MAX_CAS_MPS
from atc_marl.terms import name_of
from atc_marl.traffic.headings import HEADING_OFFSETS_DEG
from atc_marl.traffic.view import Traffic
from atc_marl.units import MIN_CAS_MPS

ActionSpace = Box | Discrete
ActionScheme = Callable[[Traffic, Array], tuple[Any, ...]]
SomeScheme = TypeVar("SomeScheme", bound=ActionScheme)

# A little more than an airliner can do, so that a full action turns or accelerates throughout.
_TURN_DEG_PER_S = 3.0
_ACCELERATION_MPS2 = 1.0
_CLIMB_MPS = 8.0
_ENVELOPE_SHARES = (1.0, 0.58, 0.0)
_ROUTE_CHOICES = np.array(
    [(offset_deg, share) for share in _ENVELOPE_SHARES for offset_deg in HEADING_OFFSETS_DEG], float
)
_FIVE_MOVES = np.array([(0, 0), (0, 1), (0, -1), (-1, 0), (1, 0)], float)


def action_space(space: ActionSpace) -> Callable[[SomeScheme], SomeScheme]:
    """Declare the actions that a scheme takes. Without this it takes two numbers in [-1, 1]."""
    if not isinstance(space, Box | Discrete):
        raise InputError(f"An action space must be a Box or Discrete, not {space}.")

    def declare(scheme: SomeScheme) -> SomeScheme:
        scheme.__dict__["space"] = space
        return scheme

    return declare


def _turned_deg(traffic: Traffic, share: Array) -> Any:
    most_deg = min(_TURN_DEG_PER_S * traffic.rules.decision_interval_s, 179.0)
    return traffic.heading_deg + share * most_deg


def continuous(traffic: Traffic, action: Array) -> tuple[Any, Any]:
    """A turn of up to 3°/s and a change in selected CAS of up to 1 m/s², over the interval."""
    change_mps = action[..., 1] * (_ACCELERATION_MPS2 * traffic.rules.decision_interval_s)
    low, high = traffic.min_cas_mps, traffic.max_cas_mps
    cas_mps = np.minimum(np.maximum(traffic.selected_cas_mps + change_mps, low), high)
    return _turned_deg(traffic, action[..., 0]), cas_mps


@action_space(Box(-1, 1, (3,)))
def continuous_3d(traffic: Traffic, action: Array) -> tuple[Any, Any, Any]:
    """`continuous`, and a climb or descent of up to 8 m/s over the interval."""
    change_m = action[..., 2] * (_CLIMB_MPS * traffic.rules.decision_interval_s)
    return *continuous(traffic, action), traffic.altitude_m + change_m


@action_space(Discrete(len(_FIVE_MOVES)))
def discrete(traffic: Traffic, action: Array) -> tuple[Any, Any]:
    """Hold, faster, slower, left or right, by the full amounts of `continuous`."""
    return continuous(traffic, _FIVE_MOVES[action])


@action_space(Box(-1, 1, (1,)))
def turn(traffic: Traffic, action: Array) -> tuple[Any, Any]:
    """The turn of `continuous`, at constant speed."""
    return _turned_deg(traffic, action[..., 0]), traffic.selected_cas_mps


@action_space(Box(-1, 1, (1,)))
def absolute_heading(traffic: Traffic, action: Array) -> tuple[Any, Any]:
    """A true heading from 0° to 360°, at constant speed."""
    return (action[..., 0] + 1) * 180, traffic.selected_cas_mps


@action_space(Discrete(len(_ROUTE_CHOICES)))
def route(traffic: Traffic, action: Array) -> tuple[Any, Any]:
    """One of 16 offsets from the route's bearing, at one of 3 speeds. 0 follows it at top speed."""
    track_deg, cas_mps = np.empty(action.shape), np.empty(action.shape)
    envelopes, routes = traffic._episodes.layout.envelopes, traffic._routes()
    _off_route(action, _ROUTE_CHOICES, envelopes, routes, track_deg, cas_mps)
    return traffic.heading_for(track_deg), cas_mps


@kernel
def _off_route(
    actions: Array,
    choices: Array,
    envelopes: Array,
    routes: Array,
    track_deg: Array,
    cas_mps: Array,
) -> None:
    for w, i in np.ndindex(actions.shape):
        envelope: Record = envelopes[w, i]
        route: Record = routes[w, i]
        offset_deg, share = choices[actions[w, i]]
        track_deg[w, i], low_mps = route.bearing_deg + offset_deg, envelope.min_cas_mps
        cas_mps[w, i] = low_mps + share * (envelope.max_cas_mps - low_mps)


@action_space(Discrete(len(_ROUTE_CHOICES) + 2))
def route_3d(traffic: Traffic, action: Array) -> tuple[Any, Any, Any]:
    """The actions of `route`, and then two that follow the route a level down and a level up."""
    beyond = action - len(_ROUTE_CHOICES)
    steps = np.where(beyond < 0, 0, 2 * beyond - 1)
    return *route(traffic, np.where(beyond < 0, action, 0)), traffic.level_m(steps)


@action_space(Discrete(3))
def speed(traffic: Traffic, action: Array) -> tuple[Any, Any]:
    """Follow the route at the lowest, the present or the top speed."""
    speeds_mps = (traffic.min_cas_mps, traffic.cas_mps, traffic.max_cas_mps)
    return traffic.heading_for(traffic.route_bearing_deg), np.choose(action, speeds_mps)


# A turn beyond north on either side, so that `heading + change` needs no wrapping.
_LOWEST, _HIGHEST = np.array([(-360, MIN_CAS_MPS, 0), (720, MAX_CAS_MPS, MAX_ALTITUDE_M)])


@action_space(Box(_LOWEST[:2], _HIGHEST[:2], dtype=np.float64))
def command(traffic: Traffic, action: Array) -> tuple[Any, Any]:
    """[heading_deg, cas_mps], as is."""
    return action[..., 0], action[..., 1]


@action_space(Box(_LOWEST, _HIGHEST, dtype=np.float64))
def command_3d(traffic: Traffic, action: Array) -> tuple[Any, Any, Any]:
    """[heading_deg, cas_mps, altitude_m], as is."""
    return action[..., 0], action[..., 1], action[..., 2]


ACTIONS: dict[str, ActionScheme] = {
    name_of(scheme): scheme
    for scheme in (
        *(continuous, discrete, turn, absolute_heading, route, speed, command),
        *(continuous_3d, route_3d, command_3d),
    )
}
