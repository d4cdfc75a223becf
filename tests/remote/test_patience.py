"""The account of a server's waits, on a clock that the test moves."""

import time
import types

import pytest

from amdgpu_driver import patience
from amdgpu_driver.reuse.store import Store, key_of


@pytest.fixture
def clock(monkeypatch):
    now = types.SimpleNamespace(seconds=time.time())
    now.time = now.monotonic = lambda: now.seconds
    monkeypatch.setattr(patience, "time", now)
    return now


@pytest.fixture
def compile_file(clock, tmp_path):
    """One driver that waits so long for its server. Returns whether it asked."""

    def run(waited, saved=0.0):
        server = patience.Patience("server", 10, Store(str(tmp_path)), key_of("server"))

        def request():
            while not server._waiters:
                time.sleep(0.001)
            clock.seconds += waited
            return True

        asked = server.ask(request)
        server.credit(saved)
        server.close()
        return bool(asked)

    return run


def test_a_server_that_is_slow_but_never_times_out_is_dropped_and_later_tried_again(
    compile_file, clock, capsys
):
    assert [compile_file(waited=5) for _ in range(6)] == [True] * 3 + [False] * 3
    assert capsys.readouterr().err.count("amdgpu-driver: server: not used for 300 s") == 1
    clock.seconds += 301
    assert compile_file(waited=5)


@pytest.mark.parametrize(("waited", "saved"), [(0.9, 0), (5, 20)])
def test_a_quick_server_is_kept_and_so_is_one_that_saves_more_than_it_costs(compile_file, waited, saved):
    assert all(compile_file(waited, saved) for _ in range(30))
