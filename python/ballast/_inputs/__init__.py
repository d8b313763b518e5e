"""From what users pass to what the library takes, and back.

`name` is the argument's, for messages. Under MPI a function that takes `comm` is collective: a step
that may raise on one rank alone stands inside `together`, and ranks agree on names and codes.
"""

from ballast._inputs.features import features_of
from ballast._inputs.labels import labels_of
from ballast._inputs.per_row import keys_of, mask_of, numbers_of
from ballast._inputs.predictions import predictions_of

__all__ = ["features_of", "keys_of", "labels_of", "mask_of", "numbers_of", "predictions_of"]
