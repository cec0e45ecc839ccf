"""An application's shards: clients by name, each with a database of its own."""

import itertools
import re
from collections.abc import Mapping
from typing import Any

from pysqlq.client.client import Client, parts_of
from pysqlq.client.connections import Connections
from pysqlq.errors import ConfigError

# A name must be safe in a dashboard's paths, in metrics' labels and as the value of a flag.
_NAME = re.compile(r"\w[\w.-]{0,63}", re.ASCII)


def checked_shards(shards: Mapping[Any, Any]) -> dict[str, Client]:
    """Also tells each client its name."""
    if not shards:
        raise ConfigError("the dict of shards is empty")
    for name, client in shards.items():
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise ConfigError(
                f"{name!r:.80} can't name a shard: a name is text of up to 64 ASCII letters, digits, _, - and ., "
                "and starts with neither of the last two"
            )
        if not isinstance(client, Client):
            raise ConfigError(f'the shard "{name}" is a {type(client).__name__}, not a pysqlq Client')
    for one, other in itertools.combinations(shards, 2):
        if shards[one] is shards[other]:
            raise ConfigError(f'the shards "{one}" and "{other}" are one Client, but each needs its own')
    for name, client in shards.items():
        parts_of(client).connections.name_shard(name)
    Connections.introduce([parts_of(client).connections for client in shards.values()])
    return dict(shards)
