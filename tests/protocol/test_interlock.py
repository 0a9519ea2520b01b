import pytest
from msgspec.structs import replace

from raydrive.hil.protocol import AT_REST, Command, Hello, Info, Interlock, State, VehicleKind
from raydrive.sim.pilot import STOP

INFO = Info(
    vehicle=VehicleKind.DIFFERENTIAL,
    period_us=50_000,
    limits=(300, 0, 1500),
    min_range_mm=20,
    max_range_mm=1800,
    angles_deg=(0,),
)
SESSION, AHEAD = 9, (200, 0, 0)


def greeted(**changes):
    lock = Interlock(replace(INFO, **changes))
    lock.greet(Hello(SESSION))
    return lock


def answer(lock, now_ms, action=0, velocity=AHEAD, arm=True):
    lock.obey(Command(lock.session, lock.next_scan(), arm, action, velocity), now_ms)
    return lock.velocity


def test_nothing_moves_without_a_session_and_the_arm_flag():
    assert answer(Interlock(INFO), 0) == AT_REST
    lock = greeted()
    assert answer(lock, 0, arm=False) == AT_REST
    assert not lock.obey(Command(SESSION + 1, lock.next_scan(), True, 0, AHEAD), 0)
    assert (lock.state, lock.velocity) == (State.IDLE, AT_REST)
    assert answer(lock, 0) == AHEAD


@pytest.mark.parametrize(("lag", "timely"), [(0, True), (2, True), (3, False), (-1, False)])
@pytest.mark.parametrize("scans", [10, 65537])
def test_a_late_command_is_ignored(scans, lag, timely):
    lock = greeted()
    for _ in range(scans):
        lock.next_scan()
    assert lock.obey(Command(SESSION, (scans - lag) % 65536, True, 0, AHEAD), 0) is timely
    assert lock.velocity == (AHEAD if timely else AT_REST)


def test_repeats_of_a_command_do_not_keep_it_alive():
    lock = greeted()
    command = Command(SESSION, lock.next_scan(), True, 0, AHEAD)
    assert [lock.obey(command, now_ms) for now_ms in (0, 100, 249)] == [True, False, False]
    assert lock.velocity == AHEAD
    lock.watch(250)
    assert (lock.state, lock.velocity) == (State.TIMED_OUT, AT_REST)


@pytest.mark.parametrize(("now_ms", "arm", "latch"), [(250, True, State.TIMED_OUT), (50, False, State.DISARMED)])
def test_only_a_new_session_clears_a_latch(now_ms, arm, latch):
    lock = greeted()
    answer(lock, 0)
    assert answer(lock, now_ms, arm=arm) == AT_REST
    for hello in Hello(SESSION), Hello(0), Hello(SESSION + 1, version=2):
        lock.greet(hello)
        assert (answer(lock, 300), lock.state) == (AT_REST, latch)
    lock.greet(Hello(SESSION + 1))
    assert answer(lock, 300) == AHEAD


@pytest.mark.parametrize(("stops", "after"), [(4, AHEAD), (5, AT_REST)])
def test_a_guard_stop_clears_only_if_it_is_shorter_than_the_watchdog(stops, after):
    lock = greeted()
    answer(lock, 0)
    assert {answer(lock, 50 + 50 * k, STOP) for k in range(stops)} == {AT_REST}
    assert answer(lock, 50 + 50 * stops) == after


def test_stops_before_the_first_move_do_not_latch():
    lock = greeted()
    answer(lock, 0, STOP)
    assert answer(lock, 5000) == AHEAD


def test_a_stop_is_obeyed_however_late():
    lock = greeted()
    answer(lock, 0)
    assert not lock.obey(Command(SESSION, 40_000, True, STOP), 10)
    assert (lock.state, lock.velocity) == (State.ARMED, AT_REST)


def test_limits_and_the_bench_mapping():
    assert answer(greeted(), 0, velocity=(-4200, 0, 9000)) == (-300, 0, 1500)
    assert answer(greeted(), 0, velocity=(0, -1, 0)) == (0, 0, -1500)
    assert answer(greeted(vehicle=VehicleKind.SLIDER, limits=(300, 250, 0)), 0, velocity=(0, 6000, 5)) == (0, 250, 0)


def test_in_lockstep_only_the_newest_scan_is_answered_and_only_once():
    lock = greeted(lockstep=True)
    old, new = lock.next_scan(), lock.next_scan()
    assert [lock.obey(Command(SESSION, seq, True, 0, AHEAD), 0) for seq in (old, new, new)] == [False, True, False]
