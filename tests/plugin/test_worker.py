import threading

from boostviz.errors import BoostvizError
from tests.plugin.driver import busy_lanes, wait_until


def finish(worker):
    wait_until(lambda: not busy_lanes(worker))


def endless(started, closed):
    try:
        started.set()
        while True:
            yield threading.Event().wait(0.001)
    finally:
        closed.set()


def test_results_come_back_on_the_calling_thread(session):
    seen = []
    session.worker.run(
        "a",
        threading.current_thread,
        lambda there: seen.extend([there, threading.current_thread()]),
    )
    finish(session.worker)
    assert seen[0] is not threading.main_thread()
    assert seen[1] is threading.main_thread()


def test_a_new_job_cancels_the_one_under_way_and_replaces_those_waiting(session):
    started, closed, done = threading.Event(), threading.Event(), []
    session.worker.run("a", lambda: endless(started, closed), done.append)
    started.wait()
    for number in range(5):
        session.worker.run("a", lambda number=number: number, done.append)
    finish(session.worker)
    assert done == [4]
    assert closed.is_set()


def test_without_interrupting_the_job_under_way_reports_first(session):
    done = []
    for number in range(5):
        session.worker.run("a", lambda number=number: number, done.append, interrupt=False)
    finish(session.worker)
    assert done == [0, 4]


def test_a_slow_listener_gets_the_newest_value_only(session):
    seen = []
    session.worker.run("a", lambda: (number for number in range(1000)), on_yield=seen.append)
    session.worker.wait("a", 60)
    finish(session.worker)
    assert seen == [999]


def test_any_error_in_a_generator_is_one_line(session):
    def broken(error):
        yield
        raise error

    session.worker.run("a", lambda: broken(RuntimeError("lost")))
    finish(session.worker)
    session.worker.run("a", lambda: broken(BoostvizError("x.png: is empty.")))
    finish(session.worker)
    assert session.problems == ["Unexpected RuntimeError in a: lost", "x.png: is empty."]


def test_a_job_that_reports_by_callback_can_be_cancelled(session):
    seen = []

    def work():
        while True:
            session.worker.report("busy")
            threading.Event().wait(0.001)

    session.worker.run("a", work, on_yield=seen.append)
    wait_until(lambda: seen)
    session.worker.cancel("a")
    finish(session.worker)
    assert session.problems == []


def test_later_calls_back_once_for_a_burst(session):
    calls = []
    for number in range(5):
        session.worker.later("a", 0.01, lambda number=number: calls.append(number))
    finish(session.worker)
    assert calls == [4]
