"""What the answers about a store share: the values that an address may hold, and arrays as JSON."""

from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field, ValidationError

from clickwatch.values.clicks import GROUPS
from clickwatch.values.errors import InputError


def _a_group(name: str) -> str:
    if name not in GROUPS:
        raise ValueError(f"a group is one of {', '.join(GROUPS)}")
    return name


Time = Annotated[int, Field(gt=-(2**61), lt=2**61)]
Count = Annotated[int, Field(ge=0, le=2**31)]
Group = Annotated[str, AfterValidator(_a_group)]


def refusal(error: ValidationError) -> InputError:
    first = error.errors()[0]
    return InputError(": ".join([*map(str, first["loc"]), first["msg"]]))


def plain(values: np.ndarray, decimals: int = 0) -> list[Any]:
    """A flat list for JSON, with null for NaN."""
    rounded = values.ravel().astype(float).round(decimals)
    return np.where(np.isnan(rounded), np.array(None), rounded).tolist()
