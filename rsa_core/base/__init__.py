"""What every part shares: labels, errors, limits, progress and random streams."""

from rsa_core.base.arguments import as_numbers, checked
from rsa_core.base.arrays import (
    Array,
    chunks,
    nonzero_first,
    pair_indices,
    pair_position,
    to_square,
)
from rsa_core.base.errors import InputError, check_choice, counted, listing, located, suggestion
from rsa_core.base.labels import (
    as_labels,
    codes,
    distinct,
    find,
    folded,
    given_labels,
    match,
    natural,
    repeated,
    spellings,
)
from rsa_core.base.progress import Progress
from rsa_core.base.streams import stream
