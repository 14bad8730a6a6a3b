"""Call a running armi job as if its problems were local functions.

import armi_client

with armi_client.start(ranks=2) as job:
    ordered = job.call("sort", values=array)
"""

from ._client import Client, connect
from ._errors import Error, Unreachable
from ._kept import Kept
from ._start import start

__all__ = ["Client", "Error", "Kept", "Unreachable", "connect", "start"]
