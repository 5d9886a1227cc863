"""run, check and make_inputs, beside the command and a real H100's output."""

import json

import numpy as np
import pytest
from support import CAPTURE, assert_same, capture, command, identity

import mxref

TWO_FUNCTIONS = """
  func.func @negate(%x: f32) -> f32 { %y = arith.negf %x : f32  return %y : f32 }
  func.func @narrow(%x: f32) -> f4E2M1FN {
    %y = arith.truncf %x : f32 to f4E2M1FN
    return %y : f4E2M1FN
  }"""

NUMBER_THE_PROGRAMS = """
  tt.func public @kernel(%out: !tt.ptr<i32>, %base: i32) {
    %id = tt.get_program_id x : i32
    %value = arith.addi %id, %base : i32
    %place = tt.addptr %out, %id : !tt.ptr<i32>, i32
    tt.store %place, %value : !tt.ptr<i32>
    tt.return
  }"""


def test_the_target_predicts_the_captured_bits():
    program, inputs, actual = capture()
    assert_same(mxref.run(program, inputs, target="h100", threads=1)[0], actual)
    assert (mxref.run(program, inputs)[0] != actual).any()
    assert (mxref.run(program, inputs, target="h100", slice_k=128)[0] != actual).any()


@pytest.mark.parametrize(("folder", "code"), [(CAPTURE, 0), (CAPTURE / "faulty", 1)])
def test_a_verdict_is_what_the_command_prints(folder, code):
    verdict = mxref.check(*capture(folder), target="h100")
    flags = [f"-i{folder / name}.npy" for name in ("a", "b", "a_scale", "b_scale")]
    flags += [folder / "program.mlir", "--actual", folder / "h100.npy", "--target", "h100"]
    text = command("check", *flags)
    assert (text.returncode, text.stdout) == (code, f"{verdict}\n")
    assert verdict.to_dict() == json.loads(command("check", *flags, "--json").stdout)
    assert verdict.to_dict().keys() == mxref.Verdict.__annotations__.keys()
    assert bool(verdict) == verdict.ok == (code == 0)


def test_assert_correct_fails_with_the_report():
    mxref.testing.assert_correct(*capture(), target="h100")
    with pytest.raises(AssertionError, match="cause +scale-layout") as failure:
        mxref.testing.assert_correct(*capture(CAPTURE / "faulty"), target="h100")
    assert str(failure.value) == str(mxref.check(*capture(CAPTURE / "faulty"), target="h100"))


def test_an_assertion_that_could_hardly_fail_fails():
    program = """
      func.func @f(%x: tensor<64xf32>, %y: tensor<64xf32>) -> tensor<64xf32> {
        %s = stablehlo.add %x, %y : tensor<64xf32>
        %d = stablehlo.subtract %s, %y : tensor<64xf32>
        return %d : tensor<64xf32>
      }"""
    x = np.linspace(1, 2, 64, dtype=np.float32)
    verdict = mxref.check(program, [x, 1e9 * x], x[::-1])
    assert verdict.verdict == "inconclusive"
    assert not verdict
    with pytest.raises(AssertionError, match="INCONCLUSIVE"):
        mxref.testing.assert_correct(program, [x, 1e9 * x], x[::-1])


def test_a_precision_can_be_demanded():
    folder = CAPTURE.parent / "rmsnorm"
    inputs = [np.load(folder / f"{name}.npy") for name in ("x", "residual", "weight")]
    arguments = folder / "norm.mlir", inputs, np.load(folder / "right.npy")
    assert mxref.check(*arguments).precision == "working"
    assert mxref.check(*arguments, precision="f32").verdict == "wrong"
    with pytest.raises(ValueError, match="f32, dots or working"):
        mxref.check(*arguments, precision="bf16")


def test_an_overflow_to_nan_warns_at_the_callers_line():
    with pytest.warns(RuntimeWarning, match="became NaN") as caught:
        mxref.convert(np.float32([1, 500]), "f8E4M3FN")
    assert caught[0].filename == __file__


@pytest.mark.parametrize("options", [{}, {"recipe": "edges"}])
def test_seeded_inputs_are_those_of_the_command(tmp_path, options):
    program = CAPTURE / "program.mlir"
    saved = tmp_path / "inputs.npz"
    flags = [f"--{key}={value}" for key, value in options.items()]
    assert command("run", program, "--seed", 7, "--save-inputs", saved, *flags).returncode == 0
    inputs = mxref.make_inputs(program, 7, **options)
    assert [x.dtype.name for x in inputs] == 2 * ["float8_e4m3fn"] + 2 * ["float8_e8m0fnu"]
    with np.load(saved) as expected:
        for i, x in enumerate(inputs):
            assert_same(x.view(np.uint8), expected[f"arg{i}"])


def test_seeded_inputs_for_an_open_signature():
    assert mxref.make_inputs(identity("?xf32"), dynamic_size=3)[0].shape == (3,)
    out, base = mxref.make_inputs(NUMBER_THE_PROGRAMS, shapes={0: (2, 3)}, values={1: 10}, grid=6)
    assert (out.shape, base) == ((2, 3), 10)


def test_text_and_files(tmp_path):
    hlo = "HloModule m\r\nENTRY e {\r\n x = f32[] parameter(0)\r\n ROOT y = f32[] negate(x)\r\n}"
    path = tmp_path / "caf\udce9 --type.hlo"
    path.write_bytes(hlo.encode("utf-8-sig"))
    for program in (hlo, hlo.encode(), path, str(path)):
        assert mxref.run(program, 2.5) == (-2.5,)
    with pytest.raises(FileNotFoundError):
        mxref.run("missing.mlir")
    with pytest.raises(IsADirectoryError):
        mxref.run(tmp_path)
    path.write_bytes(b"func.func @f() { \xff }")
    with pytest.raises(ValueError, match="caf. --type.hlo:1:"):
        mxref.run(path)


def test_entries_policies_and_warnings():
    with pytest.raises(ValueError, match="entry"):
        mxref.Program(TWO_FUNCTIONS)
    assert mxref.run(mxref.Program(TWO_FUNCTIONS, entry="negate"), 0.1) == (np.float32(-0.1),)
    narrow = mxref.Program(TWO_FUNCTIONS, entry="narrow")
    assert mxref.run(narrow, 2.1)[0] == 2
    for policy in ("rounding=upward", ["rounding=upward"], {"rounding": "upward"}):
        assert mxref.run(narrow, 2.1, policy=policy)[0] == 3
    with pytest.warns(RuntimeWarning, match="has no NaN") as caught:
        mxref.run(narrow, float("nan"))
    assert [warning.filename for warning in caught] == [__file__]


def test_a_triton_grid():
    program = mxref.Program(NUMBER_THE_PROGRAMS)
    assert program.arguments == (mxref.Port("i32", None), mxref.Port("i32", ()))
    out = np.zeros(4, np.int32)
    assert mxref.run(program, [out, 10], grid=3)[0].tolist() == [10, 11, 12, 0]
    assert not out.any()
    assert mxref.check(program, [out, 10], np.int32([10, 11, 0, 0]), grid=(2, 1))
    assert not mxref.check(program, [out, 10], np.int32([10, 11, 0, 0]), grid=3)
    with pytest.raises(RuntimeError, match="max_iterations"):
        mxref.run(program, [out, 10], grid=3, max_iterations=2)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"program": "func.func @f( {"}, ValueError, "<program>:1:"),
        ({"program": ""}, ValueError, "<program>"),
        ({"program": 'func.func @f() { "a.b"() : () -> ()  return }'}, NotImplementedError, "a.b"),
        ({"program": None}, TypeError, "a program is text"),
        ({"inputs": []}, ValueError, "has 1 argument .*, but 0 are given"),
        ({"inputs": {"x": 1}}, TypeError, "as a list"),
        ({"inputs": np.float32([1])}, ValueError, "argument 0: the shape is 1, but 2 is"),
        ({"target": "h99"}, ValueError, "h99"),
        ({"target": 100}, TypeError, "target must be a string"),
        ({"tf32": True}, ValueError, "needs a chip"),
        ({"policy": "overflow=maybe"}, ValueError, "saturate"),
        ({"threads": 0}, ValueError, "threads must be at least 1"),
        ({"threads": 1.5}, TypeError, "threads must be an integer"),
        ({"grid": (1, 1, 1, 1)}, ValueError, "one to three"),
        ({"max_depth": 10**6}, ValueError, "max_depth"),
        ({"taget": "h100"}, TypeError, "unexpected keyword argument 'taget'"),
    ],
)
def test_bad_calls(change, error, message):
    with pytest.raises(error, match=message):
        mxref.run(**{"program": identity("2xf32"), "inputs": np.float32([1, 2]), **change})


def test_a_verdict_shows_its_heat_map_in_a_notebook():
    x = np.ones((4, 4), np.float32)
    page = mxref.check(identity("4x4xf32"), [x], 2 * x)._repr_html_()
    assert "WRONG" in page and "&lt;svg" in page and "<svg" not in page


def test_run_shows_what_the_program_prints_even_if_it_then_fails(capsys):
    program = """
      func.func @main(%x: i32) -> i32 {
        vector.print %x : i32
        %zero = arith.constant 0 : i32
        %holds = arith.cmpi sgt, %x, %zero : i32
        cf.assert %holds, "not positive"
        return %x : i32
      }"""
    (result,) = mxref.run(program, [7])
    assert capsys.readouterr().out == "7\n"
    with pytest.raises((ValueError, RuntimeError), match="not positive"):
        mxref.run(program, [-3])
    assert capsys.readouterr().out == "-3\n"
    assert mxref.check(program, [7], result)
    assert capsys.readouterr().out == ""
