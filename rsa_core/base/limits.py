"""The most that input may hold. Each limit is checked before its memory is taken."""

from rsa_core.base.errors import InputError

CONDITIONS = 10_000
SITES = 2**27  # of one image's grid: a whole head at 0.35 mm
VOLUMES = 50_000  # of one image
EVENTS = 10_000  # of one run
IDENTIFIED_RDMS = 2_500  # subjects × regions
TABLE_BYTES = 2**31
ARRAY_BYTES = 2**34  # of what one job holds at once: a run, a region, a group's RDMs


def check(amount: int, most: int, what: str, remedy: str) -> None:
    """`what` is a sentence with {} for the amount."""
    if amount > most:
        before, _, after = what.rpartition("{}")
        raise InputError(f"{before}{amount:,}{after}, and the limit is {most:,}. {remedy}")


def check_bytes(amount: int, what: object, remedy: str) -> None:
    if amount > ARRAY_BYTES:
        needed, most = f"{amount / 2**30:,.0f} GB", f"{ARRAY_BYTES >> 30} GB"
        raise InputError(f"{what} would need {needed}, and the limit is {most}. {remedy}")
