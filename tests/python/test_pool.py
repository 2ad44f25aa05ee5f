import asyncio
import concurrent.futures
import gc
import time

import numpy as np
import ortkit
import pytest

X = np.arange(-8, 8, dtype=np.float32)
FOREVER = {"turns": [2**62]}
BRIEF = {"turns": [1]}


def occupy(pool):
    future = pool.submit(FOREVER)
    while pool.stats().running == 0:
        time.sleep(0.001)
    return future


def test_each_request_gets_its_own_answer_or_error(load, fails):
    with ortkit.Pool(load("relu"), workers=2, capacity=4) as pool:
        futures = [pool.submit({"x": X + i}) for i in range(200)]  # nothing else keeps these arrays alive
        bad = pool.submit({"x": X[:3]})
    assert all(future.done() for future in futures)
    np.testing.assert_array_equal([f.result()["y"] for f in futures], (X + np.arange(200)[:, None]).clip(0))
    with fails("input-mismatch"):
        bad.result()
    stats = pool.stats()
    assert (stats.accepted, stats.succeeded, stats.failed) == (201, 200, 1)
    assert 0 < stats.p50 <= stats.p99
    with fails("cancelled", "shut down"):
        pool.submit({"x": X})


def test_requests_are_joined(load):
    batching = ortkit.Batching(max_rows=4, max_delay=50)
    with ortkit.Pool([load("negate_any")], workers=1, batching=batching, outputs=["y"]) as pool:
        futures = [pool.submit({"x": [[i, i]]}) for i in range(9)]
    assert [future.result()["y"].tolist() for future in futures] == [[[-i, -i]] for i in range(9)]
    assert pool.stats().runs == 3


def test_cancelling_stops_a_run_and_frees_the_worker(load):
    with ortkit.Pool(load("pool_spin"), workers=1) as pool:
        running, queued = occupy(pool), pool.submit(FOREVER)
        assert queued.cancel() and running.cancel()
        assert concurrent.futures.wait([running, queued]).done == {running, queued}
        last = pool.submit(BRIEF)
        assert last.result()["y"].tolist() == [1]
        assert not last.cancel() and not last.cancelled()
    assert pool.stats().cancelled == 2


def test_timeouts_and_a_full_queue(load, fails):
    with ortkit.Pool(load("pool_spin"), workers=1) as pool:
        with fails("timeout"):
            pool.submit(FOREVER, timeout=0.02).result()
        assert pool.submit(BRIEF, timeout=float("inf")).result()
    for when_full, code in [("refuse", "limit-exceeded"), ("block", "timeout")]:
        pool = ortkit.Pool(load("pool_spin"), workers=1, capacity=1, when_full=when_full)
        futures = [occupy(pool), pool.submit(BRIEF)]
        with fails(code):
            pool.submit(BRIEF, timeout=0.02)
        pool.shutdown(cancel=True)
        assert [future.exception().code for future in futures] == ["cancelled"] * 2


def test_an_exception_in_the_block_cancels_the_rest(load):
    with pytest.raises(ZeroDivisionError), ortkit.Pool(load("pool_spin")) as pool:
        future = pool.submit(FOREVER)
        raise ZeroDivisionError
    assert future.exception().code == "cancelled"


def test_a_dropped_pool_finishes_its_requests_and_ends_its_threads(load):
    pool = ortkit.Pool(load("pool_spin"), workers=1)
    futures, thread = [pool.submit({"turns": [2000]}) for _ in range(5)], pool._courier.thread
    del pool
    gc.collect()
    assert [future.result()["y"].tolist() for future in futures] == [[2000]] * 5
    thread.join(60)
    assert not thread.is_alive()


def test_a_callback_may_shut_the_pool_down(load):
    pool = ortkit.Pool(load("pool_spin"), workers=1)
    blocker, done = occupy(pool), concurrent.futures.Future()
    pool.submit(BRIEF).add_done_callback(lambda _: done.set_result(pool.shutdown()))
    blocker.cancel()
    assert done.result(60) is None


def test_many_tasks_pass_through_a_small_queue(load):
    async def main():
        async with ortkit.Pool(load("relu"), workers=2, capacity=2) as pool:
            return await asyncio.gather(*(pool.run({"x": X + i}) for i in range(100)))

    results = [outputs["y"] for outputs in asyncio.run(main())]
    np.testing.assert_array_equal(results, (X + np.arange(100)[:, None]).clip(0))


def test_a_full_queue_does_not_block_the_loop_and_tasks_can_be_cancelled(load):
    async def main():
        async with ortkit.Pool(load("pool_spin"), workers=1, capacity=1) as pool:
            tasks = [asyncio.create_task(pool.run(FOREVER)) for _ in range(5)]
            while (pool.stats().running, pool.stats().queued) != (1, 1):
                await asyncio.sleep(0.001)
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            assert all(task.cancelled() for task in tasks)
            return await pool.run(BRIEF)

    assert asyncio.run(main())["y"].tolist() == [1]


def test_bad_options(load, fails):
    for options in [{"workers": -1}, {"capacity": 0}, {"when_full": "drop"}, {"batching": ortkit.Batching()}]:
        with fails("option-invalid"):
            ortkit.Pool(load("pool_softmax_across"), **options)
    with fails("option-invalid", "max_delay", "nan"):
        ortkit.Pool(load("negate_any"), batching=ortkit.Batching(max_delay=float("nan")))


def test_tasks_that_wait_for_room_are_finished_or_time_out(load, fails):
    async def leave_while_they_wait():
        async with ortkit.Pool(load("relu"), workers=1, capacity=1) as pool:
            tasks = [asyncio.create_task(pool.run({"x": X + i})) for i in range(6)]
            await asyncio.sleep(0)
        return await asyncio.gather(*tasks)

    assert [result["y"][-1] for result in asyncio.run(leave_while_they_wait())] == list(range(7, 13))

    async def wait_behind_others():
        pool = ortkit.Pool(load("pool_spin"), workers=1, capacity=1)
        occupy(pool)
        others = [asyncio.create_task(pool.run(BRIEF)) for _ in range(2)]
        await asyncio.sleep(0)
        with fails("timeout"):
            await pool.run(BRIEF, timeout=0.01)
        pool.shutdown(cancel=True)
        await asyncio.gather(*others, return_exceptions=True)

    asyncio.run(wait_behind_others())
