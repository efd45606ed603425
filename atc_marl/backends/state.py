"""The state of one aircraft."""

import numpy as np

# What BlueSky integrates, by its name there.
INTEGRATED = {
    "lat_deg": "lat",
    "lon_deg": "lon",
    "altitude_m": "alt",
    "heading_deg": "hdg",
    "tas_mps": "tas",
    "cas_mps": "cas",
    "vertical_speed_mps": "vs",
    "acceleration_mps2": "ax",
}

AIRCRAFT = np.dtype(
    [
        *((name, "f8") for name in INTEGRATED),
        ("selected_heading_deg", "f8"),
        ("selected_track_deg", "f8"),  # what the autopilot holds
        ("selected_cas_mps", "f8"),
        ("selected_altitude_m", "f8"),
        ("wind_east_mps", "f8"),
        ("wind_north_mps", "f8"),
        ("first_s", "i4"),  # the seconds of the step to fly
        ("last_s", "i4"),
        ("type_index", "i4"),  # a row of the performance table
        ("flying", "?"),
    ],
    align=True,
)
