import pytest

from models.base.errors import DataError

CROSS = """id,band_r,band_s,word,ssr,snp,same,lost,mixed
P1,1,+,absent,152/158,AG,1,1,152
Timor,1,-,present,152/152,GG,1,NA,152/158
Catuai,0,+,absent,158,AA,1,0,158
P2,0,-,present,158/158,AT,0,1,158
P3,-,?,,152/170,G,1,0,152
P4,1,+,NA,0/0,NN,1,0,152
"""


def test_calls_are_coded_by_the_parent_they_come_from(genotypes):
    read, understood = genotypes(CROSS, parents="Timor, Catuai")
    assert read.markers.names == ["band_r", "band_s", "word", "ssr", "snp"]
    assert read.calls.tolist() == [
        [0, 2, 2, 1, 1],
        [0, 0, 0, 0, 0],
        [2, 2, 2, 2, 2],
        [2, 0, 0, 2, -1],
        [-1, -1, -1, -1, 0],
        [0, 2, -1, -1, -1],
    ]
    assert (set(read.markers.other), set(read.markers.counted)) == ({"Timor"}, {"Catuai"})
    assert understood.left_out == {"parents_alike": 1, "parent_missing": 1, "parent_heterozygous": 1}
    assert (understood.coding, understood.bad_calls) == ("parents", 2)


def test_either_orientation_gives_the_same_calls(genotypes):
    turned = "\n".join(map(",".join, zip(*(row.split(",") for row in CROSS.split()), strict=True)))
    read, _ = genotypes(turned.replace("id", "marker"), parents="Timor,Catuai")
    assert read.calls.tolist() == genotypes(CROSS, parents="Timor,Catuai")[0].calls.tolist()


@pytest.mark.parametrize(("cells", "coding"), [("201", "012"), ("BAH", None)])
def test_other_codominant_codes(genotypes, cells, coding):
    content = "id,m\nR,{}\nS,{}\nP1,{}\n".format(*cells)
    assert genotypes(content, parents="R,S", coding=coding)[0].calls.tolist() == [[0], [2], [1]]


@pytest.mark.parametrize(
    ("content", "parents", "message"),
    [
        (CROSS, None, "set `parents`"),
        ("id,m\nR,152\nS,158\n", None, "set `parents`"),
        (CROSS, "Timor,Bourbon", "two different samples"),
        ("id,m\nR,1\nS,1\n", "R,S", "No marker"),
        ("id,m\nR,0\nS,2\n", "R,S", "Set `coding`"),
        ("id,m\nR,0\nS,1\nP1,faint\n", "R,S", "sample 'P1', marker 'm': 'faint' is not a band"),
    ],
)
def test_refusals(genotypes, content, parents, message):
    with pytest.raises(DataError, match=message):
        genotypes(content, parents=parents)
