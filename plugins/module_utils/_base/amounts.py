"""Private to slipway.kube. A count or a percentage, as in maxUnhealthy."""

from __future__ import annotations

import re
from typing import NamedTuple

from .errors import SlipwayError

_AMOUNT = re.compile(r"([-+]?[0-9]{1,10})(%?)")


class Amount(NamedTuple):
    value: int
    percent: bool

    def __str__(self) -> str:
        return f"{self.value}%" if self.percent else str(self.value)

    def of(self, total: int, *, round_up: bool = False) -> int:
        """How many this is out of `total`. A count is not capped at the total."""
        if not self.percent:
            return self.value
        return -(-self.value * total // 100) if round_up else self.value * total // 100


def parse_amount(value: object, what: str, *, signed: bool = False) -> Amount:
    """3, "3" or "40%". `what` names the value in the error."""
    match = _AMOUNT.fullmatch(str(value)) if isinstance(value, (int, str)) else None
    if not match:
        raise SlipwayError(f'{what}: {value!r} is not a whole number or a whole percentage, such as 2 or "40%".')
    amount = Amount(int(match[1]), bool(match[2]))
    if amount.value < 0 and not signed:
        raise SlipwayError(f"{what}: {value!r} must not be negative.")
    return amount
