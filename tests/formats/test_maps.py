"""The units of marker maps, and what matching, merging and export make of them."""

import numpy as np
import pytest

from app.exports.vcf import to_vcf
from models.base.errors import DataError
from models.genotypes.alignment import AlleleSettings, align
from models.genotypes.merging import merge


@pytest.mark.parametrize(
    ("title", "options", "position", "unit"),
    [
        ("Position (Mb)", {}, 12_300_000, "Mb"),
        ("Mb", {}, 12_300_000, "Mb"),
        ("pos_kb", {}, 12_300, "kb"),
        ("pos", {"map_unit": "Mb"}, 12_300_000, "Mb"),
        ("cM", {}, 12.3, "cM"),
        ("pos", {}, 12.3, None),
    ],
)
def test_physical_positions_become_base_pairs(genotypes, title, options, position, unit):
    read, understood = genotypes(f"marker,chrom,{title},P1\nm,1,12.3,2\n", **options)
    assert (read.markers.positions.tolist(), understood.map_unit) == ([position], unit)


def test_a_physical_map_too_short_for_base_pairs_needs_its_unit(genotypes):
    with pytest.raises(DataError, match="`map_unit`"):
        genotypes("marker,chrom,physical position,P1\nm,1,12.3,2\n")


def test_rounded_positions_neither_match_markers_nor_pass_for_exact(genotypes):
    ours, theirs = (genotypes(f"marker,chrom,Mb,P1\n{name},1,12.3,2\n")[0] for name in "ab")
    assert align(ours, theirs, AlleleSettings()).matching.columns.tolist() == [-1]
    assert b"\n1\t0\ta\t" in b"".join(to_vcf(ours))


def test_a_merge_keeps_one_kind_of_map_and_learns_a_missing_one(genotypes):
    unmapped = genotypes("marker,P0\na,2\n")[0]
    genetic = genotypes("marker,chrom,pos,P1\na,1,12.5,2\n")[0]
    physical = genotypes("marker,chrom,pos,P2\na,1,9000000,2\nb,1,9500000,0\n")[0]
    as_full = genotypes("marker,chrom,pos,P1\na,1,12.5,2\nc,1,20,0\n")[0]
    for first, positions in (as_full, [12.5, 20, np.nan]), (genetic, [9e6, 9.5e6]), (unmapped, [9e6, 9.5e6]):
        markers = merge(first, physical, AlleleSettings(), 0.95, 100).genotypes.markers
        np.testing.assert_array_equal(markers.positions, positions)
