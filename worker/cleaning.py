"""Removing, now and then, what this database's jobs left in the blob store."""

import logging
import time

from app.store import Store

INTERVAL = 3600  # seconds
GRACE = 86_400  # seconds for which an unused blob is left, since a job may still be writing it

log = logging.getLogger(__name__)


def keep_clean(store: Store) -> None:
    """Clean the blob store every hour, for as long as the process lives."""
    while True:
        time.sleep(INTERVAL)
        try:
            removed = store.clean(GRACE, unknown=False)
            if removed:
                log.info("Removed %d unused folders and drafts from the blob store", len(removed))
        except Exception as error:
            log.warning("The blob store could not be cleaned (%s)", type(error).__name__)
