"""Which markers earlier scans found, so that a training can tell them from markers that were known beforehand.

A marker chosen on the plants that then validate it flatters the leaderboard. It does so even after the scan is deleted,
or the files are saved and uploaded again, or a season is added. So a scan is recognised by its trait and its plants.
"""

from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256

import numpy as np
from pydantic import BaseModel
from sqlalchemy import or_, select

from app.store import Store
from app.store.tables import ScanFindings
from models.association.settings import ScanSettings

DIGEST = np.dtype("<u8")  # the first bytes of the SHA-256 of a plant's ID
LEAST_SHARED = 0.05  # of a training's plants. Two trials may share their checks and still be independent


class Findings(BaseModel):
    """What a training needs of a scan, to repeat it in each fold."""

    scan_id: str
    settings: ScanSettings
    leading: list[str]  # the markers at the top of its table, with the peaks among them

    def as_row(self, trait: str, ids: Sequence[str], values: np.ndarray) -> ScanFindings:
        """Return the database row, for a scan of these plants' values. The caller adds it to the session."""
        return ScanFindings(
            id=self.scan_id,
            trait=trait,
            values_sha256=_values_digest(values),
            plant_digests=_plant_digests(ids).tobytes(),
            summary=self.model_dump(mode="json"),
        )


def earlier_scans(store: Store, trait: str, ids: Sequence[str], values: np.ndarray, before: datetime) -> list[Findings]:
    """Return the findings of the scans made by then, of this trait and some of these plants. The newest is first.

    The trait is the same if it has the same name, or the same `values` under another name.
    """
    same_trait = or_(ScanFindings.trait == trait, ScanFindings.values_sha256 == _values_digest(values))
    query = select(ScanFindings).where(same_trait, ScanFindings.created_at <= before).order_by(ScanFindings.id.desc())
    plants = _plant_digests(ids)
    with store.transaction() as session:
        return [
            Findings.model_validate(row.summary)
            for row in session.scalars(query)
            if np.isin(plants, np.frombuffer(row.plant_digests, DIGEST)).mean() >= LEAST_SHARED
        ]


def _plant_digests(ids: Sequence[str]) -> np.ndarray:
    return np.frombuffer(b"".join(sha256(id.encode()).digest()[: DIGEST.itemsize] for id in ids), DIGEST)


def _values_digest(values: np.ndarray) -> str:
    """Return a digest of the plants' values, in whatever order."""
    return sha256(np.sort(values).astype("<f4").tobytes()).hexdigest()
