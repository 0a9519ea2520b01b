import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raydrive.sim import InputError, load_config
from raydrive.sim.config import preset_names, preset_text, to_toml
from raydrive.sim.config.explaining import PRESET_OF_KIND
from support.tools import raydrive

MINE = 'extends = "rover"\n\n[sensors]\nnoise_m = [0.01, 0.03]\n'


@pytest.fixture
def load_text(tmp_path):
    def load(text, name="mine.toml"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return load_config(tmp_path / name)

    return load


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_survives_being_printed_or_resolved(name, load_text):
    assert load_text(preset_text(name), f"{name}.toml") == load_text(to_toml(load_config(name))) == load_config(name)


@pytest.mark.parametrize("text", ["\ufeff" + MINE, MINE.replace("\n", "\r\n"), "\n\n" + MINE.replace("rover", "Rover")])
def test_a_file_as_editors_save_it_reads_the_same(text, load_text):
    config = load_text(text, "my café.toml")
    assert (config.sensors.noise_m, config.vehicle) == ((0.01, 0.03), load_config("rover").vehicle)


def test_overrides_win_over_the_file_and_the_file_over_its_base(load_text, tmp_path):
    load_text(MINE, "base.toml")
    load_text('extends = "base.toml"\nlearner.updates = 7\nlearner.batch = 9')
    config = load_config(tmp_path / "mine.toml", ["learner.updates=8", "learner.loss=mse", "learner.double=False"])
    learner = config.learner
    assert (config.sensors.noise_m, learner.batch, learner.updates) == ((0.01, 0.03), 9, 8)
    assert (learner.loss, learner.double) == ("mse", False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[sensors]\nnois_m = 1", "Did you mean 'sensors.noise_m'"),
        ("gamma = 0.9", "Did you mean 'learner.gamma'"),
        ("[Sensors]\ncount = 8", "Did you mean 'sensors'"),
        ('extends = "rovr"', "Did you mean 'rover'"),
        ('extends = "mine.toml"', "circle"),
        ("learner.gamma = 1.5", r"learner.gamma: .*<= 1"),
        ("learner.gamma = 0,9", "line 1"),
        ("sensors.noise_m = nan", "noise_m must lie between"),
        ('vehicle.kind = "tank"', "slider, differential, bicycle"),
        ("[vehicle]\nradius_m = 0.1", "'differential', but here the kind is 'slider'.*extends = \"rover\""),
        ("[course]\ntile_m = 1", 'extends = "room"'),
        ('[reward]\nalive = 1\ncrash = "lots"', "reward.crash: .*'lots'"),
        ("reward.crash = nan", "reward.crash: "),
        ("practice.sensors = 1", "practice.sensors: "),
        ("format_version = 2", "Upgrade raydrive"),
        (MINE.encode("utf-16"), "UTF-8"),
        ("#" * 2_000_000, "too large"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_config_names_its_cause(text, message, load_text):
    with pytest.raises(InputError, match=message):
        load_text(text)


@pytest.mark.parametrize(("kind", "preset"), PRESET_OF_KIND.items())
def test_the_preset_suggested_for_a_kind_has_it(kind, preset):
    config = load_config(preset)
    assert kind in (config.vehicle.kind, config.course.kind)


def test_numbers_are_taken_as_people_and_numpy_write_them():
    typed = ["reward.crash=-.5", "reward.alive=2.", "sensors.noise_m=[.25, .5]", "learner.hidden=[8,4]"]
    computed = {"reward": {"alive": np.int64(2), "crash": np.float64(-0.5)}}
    computed |= {"sensors.noise_m": np.array([0.25, 0.5]), "learner.hidden": (np.int32(8), 4)}
    for overrides in typed, computed:
        config = load_config("classic", overrides)
        assert (config.reward["crash"], config.reward["alive"]) == (-0.5, 2)
        assert (config.sensors.noise_m, config.learner.hidden) == ((0.25, 0.5), (8, 4))
    with pytest.raises(InputError, match=r"sensors\.noise_m: .*'0,5'"):
        load_config("classic", ["sensors.noise_m=0,5"])


@pytest.mark.parametrize(
    "setting",
    [
        "learner.average=0x" + "f" * 5000,
        "learner.updates=" + "9" * 5000,
        "a." * 2000 + "a=1",
        "learner.hidden=" + "[" * 400 + "]" * 400,
        f'sensors.extends="{"x" * 5000}"',
        'course.map="a\\u0000b"',
        'vehicle.kind="\udcff"',
    ],
    ids=lambda setting: ascii(setting[:20]),
)
def test_outlandish_values_are_refused_in_a_file_and_as_overrides(setting, load_text):
    with pytest.raises(InputError):
        load_config("room", [setting])
    with pytest.raises(InputError):
        load_text(setting.encode(errors="surrogateescape"))


def test_the_command_reports_a_bad_config_and_writes_nothing(tmp_path):
    assert "learner.gamma" in raydrive("train", "--set", "gama=0.9", status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def dotted_keys(name):
    config = load_config(name)
    tables = {table: getattr(getattr(config, table), "__struct_fields__", ()) for table in config.__struct_fields__}
    return [*tables, *(f"{table}.{key}" for table, keys in tables.items() for key in [*keys, "kind", "extends"])]


VALUES = st.sampled_from(
    ["0", "-1", "3", "0.5", "1e300", "nan", "true", "[]", "[1,2]", "[[1]]", "{}", "{a=1}", "2020-01-01"]
)


@pytest.mark.parametrize("name", ["classic", "car", "room"])
@given(data=st.data())
def test_any_overrides_load_or_are_refused_clearly(name, data):
    pairs = data.draw(st.lists(st.tuples(st.sampled_from(dotted_keys(name)), VALUES | st.text(max_size=5)), max_size=3))
    with contextlib.suppress(InputError):
        config = load_config(name, [f"{key}={value}" for key, value in pairs])
        assert "extends" in to_toml(config)


def test_an_empty_file_is_not_taken_for_classic(tmp_path):
    (tmp_path / "mine.toml").write_text("\n")
    with pytest.raises(InputError, match="no settings"):
        load_config(tmp_path / "mine.toml")
