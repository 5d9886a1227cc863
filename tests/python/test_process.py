"""Sharing a process: threads, signals, forks and other libraries."""

import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import assert_same, capture, python

import mxref
from mxref import _core

ENDLESS = """
  func.func @f() -> i64 {
    %zero = arith.constant 0 : i64
    %result = scf.while (%i = %zero) : (i64) -> i64 {
      %go = arith.cmpi eq, %i, %zero : i64
      scf.condition(%go) %i : i64
    } do {
    ^body(%i: i64):
      scf.yield %i : i64
    }
    return %result : i64
  }"""


def output_of(script):
    result = python("-c", script)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.mark.parametrize("call", ["run(program, [],", "check(program, [], 0,"])
def test_another_thread_runs_during_a_call_and_ctrl_c_ends_it(call):
    # With this switch interval the other thread gets the GIL only if mxref releases it. It sends
    # the signal only while the main thread is in the call, which nothing else would end.
    script = f"""
import linecache, os, signal, sys, threading, time
import mxref
signal.signal(signal.SIGINT, signal.default_int_handler)
program = mxref.Program({ENDLESS!r})
sys.setswitchinterval(1000)

def interrupt():
    while True:
        frame = sys._current_frames()[threading.main_thread().ident]
        line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
        if "_core.run(" in line or "_core.check(" in line:
            return os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.01)

threading.Thread(target=interrupt).start()
try:
    mxref.{call} max_iterations=2**62)
except KeyboardInterrupt:
    print("interrupted", mxref.convert(0.3, "f4E2M1FN"))
"""
    assert output_of(script) == "interrupted 0.5"


def test_threads_share_a_program_and_its_inputs():
    path, inputs, actual = capture()
    shared = mxref.Program(path)

    def work(i):
        assert mxref.check(shared, inputs, actual, target="h100")
        return mxref.run(shared if i % 2 else path, inputs, target="h100")[0]

    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(work, range(16)):
            assert_same(result, actual)


def test_a_forked_child_has_threads_of_its_own():
    script = """
import multiprocessing, os
import mxref, numpy as np

def work(_):
    total = mxref.convert(np.ones(1 << 22, np.float32), "i8", threads=3).sum()
    return int(total), len(os.listdir("/proc/self/task")) >= 3

work(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(set(pool.map(work, range(4))))
"""
    assert output_of(script) == "{(4194304, True)}"


def test_daemon_threads_do_not_spoil_the_exit():
    script = f"""
import threading, time
import mxref, numpy as np

def convert():
    while True:
        mxref.convert(np.ones((512, 512)), "bf16")

def run():
    mxref.run({ENDLESS!r}, max_iterations=2**62)

for work in (convert, run):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.3)
"""
    assert output_of(script) == ""


def test_faulthandler_survives_parsing():
    script = f"""
import os, resource, signal
from concurrent.futures import ThreadPoolExecutor
import mxref
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
list(ThreadPoolExecutor(4).map(mxref.Program, 32 * [{ENDLESS!r}]))
try:
    # MLIR itself faults on this.
    mxref.Program("func.func @f() {{ linalg.generic {{iterator_types = [1]}} {{}} }}")
except ValueError as error:
    print(error, flush=True)
os.kill(os.getpid(), signal.SIGSEGV)
"""
    result = python("-X", "faulthandler", "-c", script)
    assert "too malformed" in result.stdout
    assert result.returncode == -signal.SIGSEGV
    assert "Fatal Python error: Segmentation fault" in result.stderr


def test_neither_torch_nor_jax_is_imported():
    script = """
import sys, mxref
mxref.testing.assert_correct_scaled_dot([1.0], [2.0], actual=2.0)
print(mxref.convert([1.0], "torch.bfloat16").dtype, {"torch", "jax"} & sys.modules.keys())
"""
    assert output_of(script) == "bfloat16 set()"


def test_the_module_exports_one_symbol():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", _core.__file__], text=True)
    assert [line.split()[-1] for line in listing.splitlines()] == ["PyInit__core"]


def test_other_llvms_work_when_the_module_is_loaded_globally():
    script = """
import os, sys
import numpy, ml_dtypes
flags = sys.getdlopenflags()
sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
import mxref
sys.setdlopenflags(flags)
import jax, torch
from triton._C.libtriton import ir
ir.load_dialects(ir.context())
x = torch.arange(3.0)
f = jax.jit(lambda x: x * x)
print(f(x.numpy()).tolist(), mxref.run(f.lower(x.numpy()), x)[0].tolist())
"""
    assert output_of(script) == "[0.0, 1.0, 4.0] [0.0, 1.0, 4.0]"
