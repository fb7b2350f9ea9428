"""Which markers earlier scans found, so that a training can tell them from markers that were known beforehand.

A marker chosen on the plants that then validate it flatters the leaderboard. It does so even after the scan is deleted,
or the files are saved and uploaded again, or a season is added. So a scan is recognised by its trait and its plants.
"""

from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256

import numpy as np
from sqlalchemy import or_, select

from app.store import Store
from app.store.tables import ScanFindings

DIGEST = np.dtype("<u8")  # the first bytes of the SHA-256 of a plant's ID
LEAST_SHARED = 0.05  # of a training's plants. Two trials may share their checks and still be independent


def findings_of(scan_id: str, trait: str, ids: Sequence[str], values: np.ndarray, markers: list[str]) -> ScanFindings:
    """Return the row that records the markers which a scan found. The caller adds it to the session."""
    return ScanFindings(
        id=scan_id,
        trait=trait,
        values_sha256=_values_digest(values),
        plant_digests=_plant_digests(ids).tobytes(),
        markers=markers,
    )


def found_by_scans(
    store: Store, trait: str, ids: Sequence[str], values: np.ndarray, markers: Sequence[str], before: datetime
) -> list[str]:
    """Return those of the markers that a scan had found by then, for this trait and on some of these plants.

    The trait is the same if it has the same name, or the same `values` under another name.
    """
    same_trait = or_(ScanFindings.trait == trait, ScanFindings.values_sha256 == _values_digest(values))
    query = select(ScanFindings).where(same_trait, ScanFindings.created_at <= before)
    plants = _plant_digests(ids)
    found: set[str] = set()
    with store.transaction() as session:
        for findings in session.scalars(query):
            if np.isin(plants, np.frombuffer(findings.plant_digests, DIGEST)).mean() >= LEAST_SHARED:
                found.update(findings.markers)
    return [marker for marker in markers if marker in found]


def _plant_digests(ids: Sequence[str]) -> np.ndarray:
    return np.frombuffer(b"".join(sha256(id.encode()).digest()[: DIGEST.itemsize] for id in ids), DIGEST)


def _values_digest(values: np.ndarray) -> str:
    """Return a digest of the plants' values, in whatever order."""
    return sha256(np.sort(values).astype("<f4").tobytes()).hexdigest()
