"""What a GPS says."""

import numpy as np

KNOT_M_S = 1852 / 3600

# NaN is unknown. A row with no latitude says that the fix was lost at that time.
FIX = np.dtype(
    [("time_us", "<i8"), ("latitude", "<f8"), ("longitude", "<f8"), ("course_deg", "<f4"), ("speed_m_s", "<f4")]
)
NO_FIXES = np.empty(0, FIX)
