"""A program that ends just after an async run."""

from support import FINDINGS, python

# It makes certain what a busy machine makes likely: outvet's thread has woken the loop, and is still in Python when the
# interpreter is taken down.
PROGRAM = """
import asyncio, sys, time, outvet

class Loop(asyncio.SelectorEventLoop):
    def call_soon_threadsafe(self, *arguments):
        super().call_soon_threadsafe(*arguments)
        time.sleep(0.1)
        print("returned", flush=True)

class SlowToEnd:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)

sys.slow_to_end = SlowToEnd()
Loop().run_until_complete(outvet.Contract.load(sys.argv[1]).arun("Review this.", model="openai:m"))
"""


def test_the_interpreter_waits_for_a_thread_that_is_waking_the_loop():
    with python("-c", PROGRAM, FINDINGS) as process:
        printed, errors = process.communicate()
    assert (process.returncode, errors) == (0, "")
    assert "returned" in printed
