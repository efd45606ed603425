"""Unit conversions, with the values that BlueSky uses."""

import math

EARTH_RADIUS_M = 6_371_000.0
M_PER_NM = 1852.0
M_PER_FT = 0.3048
MPS_PER_KT = 0.514444
MPS_PER_FPM = M_PER_FT / 60
NM_PER_DEG = math.radians(EARTH_RADIUS_M) / M_PER_NM
GRAVITY_MPS2 = 9.80665

# BlueSky reads any lower speed as a Mach number.
MIN_CAS_MPS = 2.0
