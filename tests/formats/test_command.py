"""Files in the shapes that users' have, through `probe` and `run`."""

import pytest

from support.tools import raydrive, raydrive_json

NEAR = [0.15, 1.5, 0.9]


@pytest.mark.parametrize(
    ("text", "options", "ranges_m", "fields"),
    [
        ("out of range\n" * 5 + "range: 15\nout of range\nrange: 15\n", "--angles 0", [0.15], ["1 range"]),
        ("3102,3152,86\n3101,3150,85\n" * 3, "--max-range 4", ["clear", "clear", 0.85], ["1", "2", "3"]),
        ("09:15:00.012 -> 15,150,90\n" * 4, "", NEAR, ["1", "2", "3"]),
        ("Gap at nose: 15 cm, L: 150 cm, R: 90 cm\n" * 4, "", NEAR, ["1 Gap at nose", "2 L", "3 R"]),
        ("SCAN 15 150 90 220\n" * 4, "--columns fields:2-4", NEAR, ["2", "3", "4"]),
        ("port = 15cm\nstarboard = 150cm\nbow = 90cm\n" * 4, "", NEAR, ["1 port", "2 starboard", "3 bow"]),
        ("-60°,0°,60°\n" + "15,150,90\n" * 4, "--angles -60:60", NEAR, ["1 -60°", "2 0°", "3 60°"]),
        ("elapsed_s,a,b,c\n1.5,15,150,90\n2.5,15,150,90\n", "--angles -45:45", NEAR, ["2 a", "3 b", "4 c"]),
        ("4294967295,6553,52\n" * 4, "", ["unknown", "unknown", 0.52], ["1", "2", "3"]),
    ],
    ids=["bare words", "no echo", "monitor", "long label", "tag", "a line each", "angles", "elapsed", "codes"],
)
def test_no_channel_is_lost_or_shifted(tmp_path, text, options, ranges_m, fields):
    (path := tmp_path / "lines.txt").write_text(text, "utf-8")
    found = raydrive_json("probe", "--replay", path, "--unit", "cm", *options.split())
    assert (found["ranges_m"], found["fields"], found["bad_frames"]) == (ranges_m, fields, 0)


def test_probe_shows_which_field_became_which_direction_and_refuses_a_mirror(tmp_path):
    (path := tmp_path / "sides.csv").write_text("time_s,left,front,right\n0,20,152,97\n")
    command = "probe", "--replay", path, "--unit", "cm", "--angles"
    shown = [line.split() for line in raydrive(*command, "-45,0,45").stdout.splitlines()]
    assert shown[2][:5] == ["0", "2", "left", "-45.0", "0.200"]
    assert shown[-1][-2:] == ["1", "time_s."]
    assert "named 'left', which --angles points at 45" in raydrive(*command, "45,0,-45", status=2).stderr
