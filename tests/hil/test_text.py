from math import inf, nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raydrive.hil import Reading
from raydrive.hil.formats.text import MAX_LINE_BYTES, TextParser
from raydrive.hil.formats.units import SILENT_SCANS
from raydrive.sim.errors import InputError


def parse(data, **options):
    parser = TextParser(Reading(**options))
    return np.array(parser.feed(data, patient=True) + parser.finish()), parser


@pytest.mark.parametrize(
    ("line", "options", "metres"),
    [
        ("34, 0, 118, ", {"unit": "cm"}, [0.34, nan, 1.18]),
        ("34, 0, 118, ", {"unit": "cm", "zero": "clear"}, [0.34, inf, 1.18]),
        ("412  8190  97  ", {"unit": "mm"}, [0.412, inf, 0.097]),
        ("412\t0 TIMEOUT\t97\t", {"unit": "mm"}, [0.412, nan, 0.097]),
        ("412 65535 TIMEOUT 97", {"unit": "mm"}, [0.412, nan, 0.097]),
        ("0=34cm 1=0cm 2=118cm ", {"unit": "cm"}, [0.34, nan, 1.18]),
        ("1: 412 2: Out of range", {"unit": "mm"}, [0.412, inf]),
        ("1: Out of range 2: 412", {"unit": "mm"}, [inf, 0.412]),
        ("S1: 34.5 cm | S2: 51.0 cm", {"unit": "cm"}, [0.345, 0.51]),
        ("Sensor 1: 34 cm Sensor 2: 51 cm", {"unit": "cm"}, [0.34, 0.51]),
        ("L 34, R 51, T 118", {"unit": "cm"}, [0.34, 0.51, 1.18]),
        ("L 34, R 51, T 118", {"unit": "cm", "columns": "t,L"}, [1.18, 0.34]),
        ('{"front":34.5,"rear":null,"left":80.1}\n# debug 1 2 3', {"unit": "cm"}, [0.345, nan, 0.801]),
        ('{"ms":1200,"mm":[412,97]}', {"unit": "mm"}, [0.412, 0.097]),
        ("12,14,-35,136,240,60,60,441,480", {"unit": "cm", "columns": "4-6"}, [1.36, 2.4, 0.6]),
        ("inf nan ovf 8191 65535 -1 250", {"unit": "mm"}, [inf, nan, nan, inf, nan, nan, 0.25]),
        ("no echo, 45, timeout", {"unit": "cm"}, [inf, 0.45, nan]),
        ("0,5;1,25;5", {"unit": "m", "max_range_m": 5}, [0.5, 1.25, inf]),
        ("Distances: 34 56 78", {"unit": "cm"}, [0.34, 0.56, 0.78]),
        ("<34#7><56#8>", {"unit": "cm", "pattern": r"<(\d+)#"}, [0.34, 0.56]),
    ],
)
def test_each_shape_of_line(line, options, metres):
    scans, parser = parse(f"{line}\r\n".encode() * 4, **options)
    np.testing.assert_allclose(scans, [metres] * 4, rtol=1e-6)
    assert parser.bad_frames == 0


@pytest.mark.parametrize(
    "table",
    [
        "front,left,label\n0.5,1.25,go\n0.75,2,stop",
        "\ufeffFront;Left;Label\r\n0,5;1,25;go\r\n\r\n;;\r\n0,75;2;stop\r\n",
        "Run 3 of 2024\n\ntime_s,front,left\n0.0,0.5,1.25\n0.1,0.75,2\n",
        "Sensor 1,Sensor 2\r0.5,1.25\r0.75,2\r",
        ',front,left\n0,"0,5","1,25"\n1,"0,75",2\n',
        "Run 3,,\ntime,front,left\ns,m,m\n7,0.5,1.25\n8,0.75,2\n",
        "# front left\n5e-1 1.25\n.75 2.\n",
        "when\tfront (m)\tleft (m)\n2024-05-01 10:00:00\t0.5\t1.25\n2024-05-01 10:00:01\t0.75\t2\n",
    ],
)
def test_tables_as_people_save_them(table):
    scans, parser = parse(table.encode(), unit="m")
    assert scans.tolist() == [[0.5, 1.25], [0.75, 2]]
    assert parser.bad_frames == 0


def test_an_empty_cell_is_unknown_and_moves_no_column():
    scans, _ = parse(b"a,b,c\n1,,3\n1,2,\n,2,3\n", unit="m")
    np.testing.assert_equal(scans, [[1, nan, 3], [1, 2, nan], [nan, 2, 3]])


@pytest.mark.parametrize("damaged", [b"\xff\x0034,56,78", b"34,56", b"34,5678", b"34,56,7834,56,78", b"34,5x,78"])
def test_a_damaged_line_is_dropped_whole_and_counted(damaged):
    parser = TextParser(Reading(unit="cm", angles="0,90,180"))
    scans = parser.feed(damaged + b"\n10,20,30\n" + damaged + b"\n\n40,50,60\n70,80,9")
    np.testing.assert_allclose(scans, [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]])
    assert parser.bad_frames == 2


def test_a_banner_of_bare_numbers_is_no_scan():
    parser = TextParser(Reading(unit="mm"))
    banner = b"Booting\n" + b"".join(b"%d\n" % k for k in range(41, 57))
    scans = [scan for line in (banner, *[b"412  8190  97  \n"] * 3) for scan in parser.feed(line)]
    np.testing.assert_allclose(scans, [[0.412, inf, 0.097]] * 3)


def test_a_line_with_no_end_takes_no_memory_and_its_tail_is_no_scan():
    parser = TextParser(Reading(unit="cm", angles="0,90"))
    for _ in range(100):
        assert parser.feed(b"1" * 1000) == []
        assert len(parser._tail) <= MAX_LINE_BYTES
    assert len(parser.feed(b"0,20\n30,40\n")) == parser.bad_frames == 1


def test_a_robot_in_a_maze_is_believed_once_its_reach_is_stated():
    scans, _ = parse(b"41,150,97,230,30\n" * 3, unit="mm", max_range_m=1.2)
    np.testing.assert_allclose(scans[-1], [0.041, 0.15, 0.097, 0.23, 0.03])


def test_a_sonar_that_gives_only_zeros_does_not_stay_clear():
    scans, _ = parse(b"0,50\n" * (SILENT_SCANS + 1) + b"70,50\n0,50\n", unit="cm", zero="clear")
    np.testing.assert_allclose(scans[-4:, 0], [inf, nan, 0.7, inf])


@pytest.mark.parametrize(
    ("line", "options", "cause"),
    [
        ("412,1500,970", {"unit": "m"}, "smaller unit"),
        ("41,150,97", {"unit": "m"}, "smaller unit"),
        ("412,1500,970", {"unit": "cm"}, "smaller unit"),
        ("0.41,1.5,0.97", {"unit": "cm"}, "larger unit"),
        ("0.41,1.5,0.97", {"unit": "mm"}, "larger unit"),
        ("41,150,97,230,18", {"unit": "mm"}, "hemmed in"),
        ("0=34cm 1=118cm", {"unit": "mm"}, "is in cm"),
        ("front_cm,left_cm\n34,118", {"unit": "mm"}, "is in cm"),
        ('"1,200",300', {"unit": "mm"}, "thousands"),
        ("1.200;300;450", {"unit": "mm"}, "thousands"),
        ("1 200;300;450", {"unit": "mm"}, "thousands"),
        ("1,2", {}, "--unit"),
        ("1,2", {"unit": "m", "columns": "0-1"}, "counts from 1"),
        ("1,2", {"unit": "m", "columns": "1-2", "angles": "0,1,2"}, "--angles lists 3"),
        ("1,2", {"unit": "m", "angles": "0,left"}, "'left' is not"),
        ("1,2", {"unit": "m", "pattern": "("}, "regular expression"),
        ("1," * 513, {"unit": "m"}, "limit is 512"),
    ],
)
def test_what_would_be_misread_is_refused_before_any_scan(line, options, cause):
    with pytest.raises(InputError, match=cause):
        parse(line.encode() + b"\n", **options)


@pytest.mark.parametrize("line", [b"999,999,999,45\n", b"999,999,999,999\n", b"2,400,400,400\n"])
def test_a_sketchs_own_number_for_clear_is_not_taken_for_another_unit(line):
    assert len(parse(line, unit="cm")[0]) == 1


@given(
    st.lists(st.lists(st.integers(100, 4000), min_size=3, max_size=3), min_size=1, max_size=8),
    st.sampled_from([",", ", ", ";", "\t", " ", " | "]),
    st.integers(1, 40),
)
def test_a_stream_may_be_split_anywhere(rows, separator, size):
    data = "".join(separator.join(map(str, row)) + "\r\n" for row in rows).encode()
    parser = TextParser(Reading(unit="mm", angles="0,45,90"))
    scans = [scan for at in range(0, len(data), size) for scan in parser.feed(data[at : at + size])]
    np.testing.assert_allclose(scans, np.divide(rows, 1000), rtol=1e-6)


@given(st.binary() | st.text('0123456789,;.-e \t"{}[]:=#\nSinf').map(str.encode))
def test_any_bytes_give_scans_of_one_size_or_a_clear_error(data):
    try:
        scans, _ = parse(data, unit="cm")
    except InputError:
        return
    assert not (scans < 0).any()
