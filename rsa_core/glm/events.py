"""What happened when in a run."""

from dataclasses import dataclass, field

from rsa_core.base import Array


@dataclass(frozen=True)
class Events:
    """Onsets and durations in seconds, with the condition of each event.

    `nuisance` events are modelled, but give no pattern.
    """

    onsets: Array
    durations: Array
    conditions: list[str]
    notes: list[str] = field(default_factory=list)
    nuisance: Events | None = None
    factors: dict[str, list[str]] = field(default_factory=dict)  # each event's further columns
