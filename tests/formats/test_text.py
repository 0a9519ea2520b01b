from contextlib import nullcontext
from math import inf, nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raydrive.hil import Reading
from raydrive.hil.formats.text import MAX_LINE_BYTES, TextParser
from raydrive.sim.errors import InputError
from support.lines import parse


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
        ("SCAN 34 56 78", {"unit": "cm", "columns": "2-4"}, [0.34, 0.56, 0.78]),
        ("SCAN,34,56,78", {"unit": "cm", "columns": "2-3"}, [0.34, 0.56]),
        ("Distances: 34 56 78", {"unit": "cm"}, [0.34, 0.56, 0.78]),
        ("<34,56>", {"unit": "cm"}, [0.34, 0.56]),
        ("scan: 34,56", {"unit": "cm"}, [0.34, 0.56]),
        ("ms: 1200, 34, 56", {"unit": "cm"}, [0.34, 0.56]),
        ("L 34 M 51 R 20 7.4V", {"unit": "cm"}, [0.34, 0.51, 0.2]),
        ("-30: 34 0: 51 30: 20", {"unit": "cm", "angles": "-30:30"}, [0.34, 0.51, 0.2]),
        ("34,56\nbattery: 7.4", {"unit": "cm"}, [0.34, 0.56]),
        ("Reading... Distance (mm): 152", {"unit": "mm", "angles": "0"}, [0.152]),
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
        'front,left,note\n0.5,1.25,"two\nlines; 3, 4"\n0.75,2,room 3\n',
        "front,left,note\n0.5,1.25\nfront,left,note\n0.75,2,\n",
        "Time of flight\n0.5 1.25 ok\n0.75 2 ok\n",
        "Unnamed: 0,a,b,battery\n0,0.5,1.25,7.4\n1,0.75,2,7.3\n",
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


@pytest.mark.parametrize(
    "damaged", [b"\xff\x0034,56,78", b"34,56", b"34,5678", b"34,56,7834,56,78", b"34,5x,78", b"I2C error", b"34,56,7in"]
)
def test_a_line_that_cannot_be_read_is_an_unknown_scan(damaged):
    parser = TextParser(Reading(unit="cm", angles="0,90,180"))
    scans = parser.feed(b"inf,20,30\n" * 3 + damaged + b"\n\n------\n40,50,60\n70,80,9")
    np.testing.assert_allclose(scans, [*[[inf, 0.2, 0.3]] * 3, [nan] * 3, [0.4, 0.5, 0.6]])
    assert (parser.frames, parser.bad_frames) == (4, 1)


def test_a_first_row_with_a_bad_cell_keeps_its_place():
    scans, parser = parse("about 4,50,60\n#DIV/0!,50,60\n\uff14\uff10,50\xa0cm,60\n40,50,60\n".encode(), unit="cm")
    np.testing.assert_allclose(scans, [[nan] * 3, [nan, 0.5, 0.6], *[[0.4, 0.5, 0.6]] * 2])
    assert parser.bad_frames == 1


def test_a_file_of_which_much_cannot_be_read_is_refused():
    with pytest.raises(InputError, match=r"5 lines cannot be read(?s:.*)4  '90'"):
        parse(b"10,20,30\n" * 4 + b"10,20,30,90\n" * 5, unit="cm")


def test_a_line_of_another_kind_with_as_many_numbers_is_no_scan():
    scans, _ = parse(b"SCAN 15 150 90\n" * 3 + b"IMU 300 310 320\n", unit="cm")
    assert np.isnan(scans[-1]).all()


@pytest.mark.parametrize("joined", range(3))
@pytest.mark.parametrize(
    ("names", "options"),
    [(["S9", "S10", "S11"], {}), (["left", "front", "right"], {}), (["Ann", "Bo", "Cy"], {"columns": "ann,bo,cy"})],
)
def test_sensors_with_a_line_each_keep_their_places_wherever_the_port_is_joined(joined, names, options):
    lines = [f"{name} = {cm}cm\n" for name, cm in zip(names, (20, 30, 40), strict=True)] * 5
    del lines[-2]
    scans = TextParser(Reading(unit="cm", angles="-45,0,45", **options)).feed("".join(lines[joined:]).encode())
    np.testing.assert_allclose(scans[1], [0.2, 0.3, 0.4])
    assert (np.isclose(scans, [0.2, 0.3, 0.4]) | np.isnan(scans)).all()


def test_sensors_with_a_line_each_and_no_order_are_refused_on_a_port():
    with pytest.raises(InputError, match="--columns 'Bo,Cy,Ann'"):
        TextParser(Reading(unit="cm", angles="-45,0,45")).feed(b"Bo: 30\nCy: 40\nAnn: 20\n" * 4)


@pytest.mark.parametrize(
    ("names", "angles", "agrees"),
    [
        ("left,front,right", "-45,0,45", True),
        ("left,front,right", "45,0,-45", False),
        ("left,front,right", "0,45,-45", False),
        ("frontLeft,frontRight,rear_cm", "0,0,180", True),
        ("frontLeft,frontRight,rear_cm", "30,-30,180", False),
        ("port,bow,starboard", "90:-90", False),
        ("port 1,port 2,bright", "30,60,-90", True),
        ("L,F,R", "-90,0,180", True),
        ("L,F,R", "90,0,-90", False),
        ("E,F,G", "90,180,270", True),
        ("-60°,0°,60°", "-60:60", True),
        ("-60°,0°,60°", "-45:45", False),
        ("-60,0,60", "60:-60", False),
    ],
)
def test_names_must_agree_with_their_angles(names, angles, agrees):
    with nullcontext() if agrees else pytest.raises(InputError, match="which --angles points at"):
        assert parse(f"{names}\n20,152,97\n".encode(), unit="cm", angles=angles)[0].shape == (1, 3)


@pytest.mark.parametrize("angles", [None, "0,45,90"])
def test_a_banner_of_bare_numbers_is_no_scan(angles):
    parser = TextParser(Reading(unit="mm", angles=angles))
    banner = b"Booting\n" + b"".join(b"%d\n" % k for k in range(41, 57))
    scans = [scan for line in (banner, *[b"412  8190  97  \n"] * 3) for scan in parser.feed(line)]
    np.testing.assert_allclose(scans, [[0.412, inf, 0.097]] * 3)


def test_a_line_with_no_end_takes_no_memory_and_its_tail_is_no_scan():
    parser = TextParser(Reading(unit="cm", angles="0,90"))
    for _ in range(100):
        assert parser.feed(b"1" * 1000) == []
        assert len(parser._tail) <= MAX_LINE_BYTES
    np.testing.assert_allclose(parser.feed(b"0,20\n" + b"30,40\n" * 3), [[0.3, 0.4]] * 3)
    assert parser.bad_frames == 1


@pytest.mark.parametrize(
    ("line", "options", "cause"),
    [
        ("0=34cm 1=118cm", {"unit": "mm"}, "is in cm"),
        ("front_cm,left_cm\n34,118", {"unit": "mm"}, "is in cm"),
        ('"1,200",300', {"unit": "mm"}, "thousands"),
        ("1.200;300;450", {"unit": "mm"}, "thousands"),
        ("1 200;300;450", {"unit": "mm"}, "'1 200' +not understood"),
        ("L34,51,118", {"unit": "cm"}, "'L34' +not understood"),
        ("34,far,118", {"unit": "cm"}, "may be meant as a range"),
        ("left,right\nfar,118", {"unit": "cm"}, "may be meant as a range"),
        ("left: far, front: 34, right: 51", {"unit": "cm"}, "may be meant as a range"),
        ("L: 34,5, R: 51,0", {"unit": "cm"}, "only some"),
        ("0,5 1,25", {"unit": "m"}, "not understood"),
        ("left,front,right\n7,41,152,97", {"unit": "cm"}, "does not fit the 3 names"),
        ("SCAN 15 150 90 220", {"unit": "cm", "columns": "2-4"}, "fields:2,3,4 if you counted.*fields:3,4,5 if"),
        ("SCAN 15 150 90", {"unit": "cm", "columns": "1-3"}, "no range in field 1(?s:.*)2  '15'"),
        ("12,13,14", {"unit": "cm", "columns": "front"}, "no column 'front'"),
        ("12,13,14", {"unit": "cm", "angles": "0,90"}, "holds 3 ranges, but --angles lists 2"),
        ("".join(f"{100 + 50 * k},41,97\n" for k in range(9)), {"unit": "mm"}, "like a clock"),
        ("Sensor 1 266\nSensor 2 111\n" * 4, {"unit": "cm"}, "or an index"),
        ("Distance: 34,5 cm", {"unit": "cm"}, "decimal comma"),
        ('a,b,note\n1,2,"open\n3,4,x', {"unit": "m"}, "never closed"),
        ("1,2", {}, "--unit"),
        ("1,2", {"unit": "m", "columns": "0-1"}, "counts from 1"),
        ("1,2", {"unit": "m", "columns": "1-2", "angles": "0,1,2"}, "--angles lists 3"),
        ("1,2", {"unit": "m", "angles": "0,left"}, "'left' is not"),
        ("1,2", {"unit": "m", "pattern": "("}, "regular expression"),
        ("1," * 513, {"unit": "m"}, "limit is 512"),
    ],
)
def test_what_would_be_misread_is_refused(line, options, cause):
    with pytest.raises(InputError, match=cause):
        parse(line.encode() + b"\n", **options)


@given(
    st.lists(st.lists(st.integers(100, 4000), min_size=3, max_size=3), min_size=3, max_size=5),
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
