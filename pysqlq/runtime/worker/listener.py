"""A worker's connection to listen_url. Only a notification that arrives shows that it is of any use."""

import logging
import math
import time

from pysqlq.db.primary import PrimaryLink
from pysqlq.runtime.reconnecting import ReconnectingConnection
from pysqlq.runtime.role import Role

log = logging.getLogger("pysqlq")

_PATIENCE = 3.0


class Listener(ReconnectingConnection):
    def __init__(self, role: Role) -> None:
        super().__init__(role.settings, role.settings.listen_url, role.wake_up, role.out_of_time)
        self._database = role.database
        self._is_untried = False
        self._warn_at = math.inf

    def _on_connect(self, link: PrimaryLink) -> None:
        link.connection.listen(on_trial=True)
        self._is_untried, self._warn_at = True, math.inf

    def wait(self, timeout: float) -> bool:
        if self._is_untried:
            self._database.call(lambda store: store.link.run(store.link.session_statement("notify")))
            self._is_untried, self._warn_at = False, time.monotonic() + _PATIENCE
        hinted = super().wait(timeout)
        if self.gives_hints or self._link is None:
            self._warn_at = math.inf
        elif time.monotonic() > self._warn_at:
            self._warn_at = math.inf
            log.warning("no notification arrives at listen_url, so this worker polls; it must bypass any pooler")
        return hinted
