"""Where each aircraft is on its world's map, and which point of its route it makes for."""

import math

import numpy as np

from atc_marl.backends.wind import ground_velocity_mps
from atc_marl.compute import Array, Record, helper
from atc_marl.geometry.edges import clearance
from atc_marl.geometry.plane import ahead_and_right, norm
from atc_marl.geometry.sphere import direction_deg, offset_nm
from atc_marl.traffic.airspace import layer_at, to_map
from atc_marl.units import M_PER_NM

PLACE = np.dtype(
    [
        ("x", "f8"),
        ("y", "f8"),
        ("stretch", "f8"),  # true NM per map NM, east-west
        # Over the ground.
        ("forward_x", "f8"),
        ("forward_y", "f8"),
        ("track_deg", "f8"),
        ("speed_mps", "f8"),
        # To the next waypoint, while any are left.
        ("goal_east_nm", "f8"),
        ("goal_north_nm", "f8"),
        ("goal_distance_nm", "f8"),
        ("onward_nm", "f8"),  # from that waypoint to the goal
        ("clearance_nm", "f8"),
        ("closest_nm", "f8"),
        ("waypoints_passed", "i4"),
        ("layer", "i4"),
        ("seconds", "i4"),  # flown in the last step
        ("areas_inside", "i4"),
        ("outside", "?"),
        ("in_step", "?"),  # flew in the last step
    ],
    align=True,
)


@helper
def _aim_at(craft: Record, place: Record, lat_deg: float, lon_deg: float) -> None:
    place.goal_east_nm, place.goal_north_nm = offset_nm(
        craft.lat_deg, craft.lon_deg, lat_deg, lon_deg
    )
    place.goal_distance_nm = norm(place.goal_east_nm, place.goal_north_nm)


@helper
def _has_passed(place: Record, waypoint: Record, turn_mps2: float) -> bool:
    """Whether it is time to turn onto the next leg, or too late to turn back to this waypoint."""
    radius_nm = place.speed_mps**2 / (turn_mps2 * M_PER_NM)
    step_nm = place.speed_mps * place.seconds / M_PER_NM
    ahead_nm, _ = ahead_and_right(
        place.goal_east_nm, place.goal_north_nm, place.forward_x, place.forward_y
    )
    lead_nm = radius_nm * waypoint.lead_radii + step_nm / 2
    return bool(place.goal_distance_nm <= (lead_nm if ahead_nm > 0 else 2 * radius_nm + step_nm))


@helper
def follow_waypoints(
    plan: Record, waypoints: Array, turn_mps2: float, craft: Record, place: Record
) -> None:
    while place.waypoints_passed < plan.waypoint_count:
        waypoint = waypoints[plan.first_waypoint + place.waypoints_passed]
        _aim_at(craft, place, waypoint.lat_deg, waypoint.lon_deg)
        place.onward_nm = waypoint.onward_nm
        if not _has_passed(place, waypoint, turn_mps2):
            return
        place.waypoints_passed += 1
    _aim_at(craft, place, plan.goal_lat_deg, plan.goal_lon_deg)
    place.onward_nm = 0.0


@helper
def locate(map_: Record, layers_m: Array, edges: Array, craft: Record, place: Record) -> None:
    place.x, place.y = to_map(map_, craft.lat_deg, craft.lon_deg)
    place.stretch = math.cos(math.radians(craft.lat_deg)) / map_.shrink
    place.track_deg, place.speed_mps = craft.heading_deg, craft.tas_mps
    if craft.wind_east_mps or craft.wind_north_mps:
        east_mps, north_mps = ground_velocity_mps(craft, craft.heading_deg)
        place.track_deg = direction_deg(east_mps, north_mps)
        place.speed_mps = norm(east_mps, north_mps)
    track_rad = math.radians(place.track_deg)
    place.forward_x, place.forward_y = math.sin(track_rad), math.cos(track_rad)
    place.layer = layer_at(layers_m, craft.altitude_m)
    place.clearance_nm = clearance(edges[place.layer], map_.edge_count, place.x, place.y)


@helper
def sort_northward(places: Array, order: Array) -> None:
    """Insertion sort, which is linear because aircraft barely change order in one step."""
    for k in range(1, len(order)):
        moving = order[k]
        while k > 0 and places[order[k - 1]].y > places[moving].y:
            order[k] = order[k - 1]
            k -= 1
        order[k] = moving
