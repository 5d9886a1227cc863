"""NumPy arrays of every type and layout, in and out."""

import ml_dtypes
import numpy as np
import pytest
from support import assert_same, identity, room_for_one_mebibyte

import mxref

NARROW = [name for name in dir(ml_dtypes) if name.startswith(("float4", "float6", "float8"))]
NARROW.remove("float8_e5m3fnu")


@pytest.mark.parametrize("name", [*NARROW, "bfloat16", "float16"])
def test_every_code_has_the_value_that_ml_dtypes_gives_it(name):
    dtype = np.dtype(name)
    x = np.arange(2 ** ml_dtypes.finfo(dtype).bits).astype(f"u{dtype.itemsize}").view(dtype)
    with np.errstate(invalid="ignore"):
        expected = x.astype(np.float32)
    np.testing.assert_array_equal(mxref.convert(x, np.float32), expected)
    finite = np.isfinite(expected)
    assert_same(mxref.convert(expected[finite], dtype), x[finite])


@pytest.mark.parametrize(
    "name", ["bool", "int2", "int4", "uint4", "int8", "uint16", "int64", "complex64", "complex128"]
)
def test_other_types_keep_their_values(name):
    values = np.array([0, 1, -2, 1])
    x = values.astype(name)
    assert_same(mxref.to_numpy(x), x)
    wide = np.complex128 if "complex" in name else np.int64
    assert_same(mxref.convert(x, wide), x.astype(wide))


def test_types_that_numpy_lacks_come_in_a_wider_one():
    assert_same(mxref.convert(np.float32([1 + 2**-12]), "tf32"), np.float32([1]))
    assert_same(mxref.convert(np.int32([-3, 2**23]), "i24"), np.int32([-3, -(2**23)]))


def misaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


def field(x):
    records = np.zeros(x.shape, [("x", x.dtype), ("other", "u4")])
    records["x"] = x
    return records["x"]


LAYOUTS = {
    "transposed": lambda x: x.transpose(2, 0, 1),
    "fortran": np.asfortranarray,
    "strided": lambda x: x[::2, 1:, ::3],
    "reversed": lambda x: x[::-1, :, ::-2],
    "broadcast": lambda x: np.broadcast_to(x[0, :, :1], (2, 4, 3)),
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype),
    "0-d": lambda x: x[1, 2, 3, ...],
    "scalar": lambda x: x[1, 2, 3],
    "empty": lambda x: x[:, :0],
    "misaligned": misaligned,
    "field": field,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["float64", "bfloat16", "float4_e2m1fn", "int4", "complex64"])
def test_layouts(layout, dtype):
    x = LAYOUTS[layout](np.random.default_rng(0).uniform(-6, 6, (3, 4, 5)).astype(dtype))
    assert_same(mxref.to_numpy(x), np.array(x))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int16", "complex128"])
def test_the_other_byte_order(dtype):
    x = np.array([1, -2, 300]).astype(dtype)
    part = x.itemsize // (2 if x.dtype.kind == "c" else 1)
    swapped = x.view(f"u{part}").byteswap().view(x.dtype.newbyteorder())
    assert_same(mxref.to_numpy(swapped), x)


def test_a_row_major_input_and_the_result_are_not_copied():
    x = np.ones((1024, 1024), np.float32)
    with room_for_one_mebibyte():
        y = mxref.convert(x, "f8E5M2")
        with pytest.raises(MemoryError, match="set_memory_limit"):
            mxref.convert(x, "f8E5M2")
        del y
        with pytest.raises(MemoryError):
            mxref.convert(x.T, "f8E5M2")
        assert mxref.convert(x, "f8E5M2").shape == x.shape


def test_results_share_memory_with_nothing():
    program = mxref.Program("""
      func.func @f(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) {
        %c = arith.constant dense<[3.0, 4.0]> : tensor<2xf32>
        return %x, %c, %c : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
      }""")
    x = np.float32([1, 2])
    for _ in range(2):
        results = [*mxref.run(program, x), mxref.convert(x, "f32"), mxref.to_numpy(x)]
        for result, expected in zip(results, [[1, 2], [3, 4], [3, 4], [1, 2], [1, 2]], strict=True):
            assert result.tolist() == expected
            result[:] = 0


def test_an_update_in_place_leaves_the_input_alone():
    program = """
      func.func @f(%x: tensor<2xf32>, %v: f32) -> tensor<2xf32> {
        %i = arith.constant 0 : index
        %y = tensor.insert %v into %x[%i] : tensor<2xf32>
        return %y : tensor<2xf32>
      }"""
    x = np.float32([1, 2])
    assert mxref.run(program, [x, 7])[0].tolist() == [7, 2]
    assert x.tolist() == [1, 2]


def test_integers_are_bit_patterns_for_a_float_argument():
    assert mxref.run(identity("2xbf16"), np.uint16([0x3F80, 0xC000]))[0].tolist() == [1, -2]
    assert mxref.run(identity("2xf4E2M1FN"), np.uint8([1, 7]))[0].tolist() == [0.5, 6]
    assert mxref.run(identity("2xf4E2M1FN"), np.uint8([0x71]))[0].tolist() == [0.5, 6]
    assert mxref.convert(np.uint16([0x3F80]), "bf16").tolist() == [0x3F80]
    with pytest.raises(ValueError, match="argument 0: it holds i64, but the bit patterns"):
        mxref.run(identity("2xbf16"), np.array([1, 2]))


def test_wider_floats_must_be_exact_unless_rounded():
    assert mxref.run(identity("1xbf16"), np.array([0.5]))[0].tolist() == [0.5]
    with pytest.raises(ValueError, match="cannot hold exactly; round=True"):
        mxref.run(identity("1xbf16"), np.array([0.1]))
    assert_same(mxref.run(identity("1xbf16"), [[0.1]], round=True)[0], np.array([0.1], "bfloat16"))


def test_packed_bytes_that_are_viewed_as_f4_are_refused():
    with pytest.raises(ValueError, match="0x71, but a code of f4E2M1FN has 4 bits"):
        mxref.convert(np.uint8([0x71]).view(ml_dtypes.float4_e2m1fn), "f32")


@pytest.mark.parametrize(
    "x",
    [
        None,
        "text",
        np.zeros(2, "V2"),
        np.zeros(2, "datetime64[s]"),
        np.zeros(2, np.longdouble),
        np.zeros(2, ml_dtypes.float8_e5m3fnu),
        np.ma.masked_equal([1.0, 2.0], 2.0),
    ],
)
def test_what_is_no_array_of_numbers_is_refused(x):
    with pytest.raises(TypeError):
        mxref.convert(x, "f32")
