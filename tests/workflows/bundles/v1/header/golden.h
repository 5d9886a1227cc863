/* clang-format off */
/* NOLINTBEGIN */
/* Written by mxref golden --seed 1 --recipe realistic. Do not edit.
 *
 * Arrays hold bit patterns in row-major order, one element in each entry, or
 * two entries for a complex number. golden_mismatchesN counts the elements of
 * your result N, stored in the same way, that are wrong. */

#ifndef MXREF_GOLDEN_golden_H_
#define MXREF_GOLDEN_golden_H_

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* 8x8xf4E2M1FN */
#define golden_arg0_size 64
#define golden_arg0_dim0 8
#define golden_arg0_dim1 8
static const uint8_t golden_arg0[] = {
  0x0f, 0x0b, 0x0b, 0x01, 0x02, 0x05, 0x0b, 0x0e, 0x01, 0x05, 0x0a, 0x0a, 0x00,
  0x07, 0x0c, 0x0a, 0x09, 0x0e, 0x06, 0x02, 0x0e, 0x0b, 0x00, 0x0f, 0x0f, 0x05,
  0x02, 0x05, 0x04, 0x00, 0x06, 0x0c, 0x02, 0x07, 0x0b, 0x09, 0x00, 0x01, 0x03,
  0x04, 0x09, 0x0b, 0x09, 0x0a, 0x04, 0x06, 0x07, 0x03, 0x05, 0x0d, 0x05, 0x08,
  0x0c, 0x04, 0x0a, 0x07, 0x05, 0x05, 0x09, 0x06, 0x04, 0x0a, 0x0c, 0x07,
};

/* 8x8xbf16 */
#define golden_arg1_size 64
#define golden_arg1_dim0 8
#define golden_arg1_dim1 8
static const uint16_t golden_arg1[] = {
  0x3f2d, 0x3eae, 0xbfd6, 0xbf22, 0xbf35, 0x3eba, 0x3fa2, 0x3f3e, 0xbfdb,
  0xbfea, 0xbff8, 0x3e37, 0xbf1b, 0x3f9f, 0x3d99, 0x3d85, 0xbfa0, 0x3e66,
  0xbd69, 0xbed6, 0x3e4a, 0xbfb2, 0xbf0e, 0x3e9d, 0xbfe0, 0x3f58, 0x3eb8,
  0xbf31, 0x3ef3, 0xbee6, 0xbfbb, 0x3fd5, 0xbfa2, 0x4011, 0x3f2c, 0x3fab,
  0xbe9b, 0xbedb, 0xbf88, 0x3ef4, 0xbf44, 0x3ede, 0x3f4e, 0xbd90, 0x3fd1,
  0x3f0d, 0xbf05, 0x3d86, 0x3f4a, 0x3f89, 0xbe86, 0x3f10, 0xbf00, 0x3d0a,
  0x3e9e, 0xbf39, 0xbe29, 0x3bd1, 0x3fa9, 0x3f90, 0xbd2f, 0xbf54, 0xbf3b,
  0x3f03,
};

/* 8xf8E8M0FNU */
#define golden_arg2_size 8
#define golden_arg2_dim0 8
static const uint8_t golden_arg2[] = {
  0x7d, 0x7d, 0x7e, 0x7c, 0x7f, 0x7e, 0x7c, 0x7e,
};

/* 16xf32 */
#define golden_arg3_size 16
#define golden_arg3_dim0 16
static const uint32_t golden_arg3[] = {
  0xbf3f7472, 0x7fc00000, 0xff800000, 0xbf58b84a, 0x00000000, 0xbfe444e2,
  0x3f782f41, 0xc7e00000, 0x3e01aa57, 0x3f900000, 0xbfb00000, 0x3ed3eb22,
  0xbeb84cc8, 0x3f900001, 0xbfafffff, 0xbf1ec153,
};

/* 8x8xf32 */
#define golden_expected0_size 64
#define golden_expected0_dim0 8
#define golden_expected0_dim1 8
static const uint32_t golden_expected0[] = {
  0xbfdb7000, 0x40960580, 0x3f2ae600, 0x3f40c000, 0x3efa8000, 0x3fd02000,
  0xbf68c800, 0xbf7a98c0, 0x3f246000, 0x3f2a1800, 0xbfe08e00, 0x3e0d0000,
  0x3f4f4000, 0x3f8ec800, 0x3f673000, 0xbfd0e740, 0xc0b30000, 0x3ec40000,
  0xbf3b2000, 0xc0cf6800, 0xc02d3800, 0xc03e8000, 0x3f100800, 0x4019cb00,
  0xbf0e2000, 0x3e95a000, 0x3f0d9e00, 0x3ec60000, 0x3fd43000, 0x3f717000,
  0x3e4a8000, 0x3e564300, 0x4111a800, 0xc10fff00, 0xbf05a800, 0x40810000,
  0x411cc400, 0x3e950000, 0x40cb6a00, 0xc049fd00, 0x4095e000, 0x408b0f00,
  0xc069a700, 0xc05fe000, 0xc0c6a000, 0x3f6cd000, 0xbfa1e000, 0xc08b9b30,
  0x3e290000, 0xbe39b000, 0xbf2c0600, 0x3eb94000, 0xbf1d0000, 0xbe9be000,
  0xbf269800, 0x3f35a740, 0x3f3f8000, 0xc0b25800, 0x3bf20000, 0x408a4000,
  0x40cd0800, 0x3f9de000, 0x3f7c7000, 0x408a3460,
};
static const double golden_bound0[] = {
  4.1723251342773438e-06, 6.198883056640625e-06, 4.3511390686035156e-06,
  6.9737434387207031e-06, 5.3048133850097656e-06, 3.2186508178710938e-06,
  3.2782554626464844e-06, 2.7418136596679688e-06, 2.7418136596679688e-06,
  4.8279762268066406e-06, 3.4570693969726562e-06, 3.5017728805541992e-06,
  4.3511390686035156e-06, 2.0265579223632812e-06, 1.7881393432617188e-06,
  2.86102294921875e-06, 1.0013580322265625e-05, 1.2367963790893555e-05,
  4.1127204895019531e-06, 1.1444091796875e-05, 1.0967254638671875e-05,
  7.8678131103515625e-06, 7.5697898864746094e-06, 6.4373016357421875e-06,
  2.5033950805664062e-06, 2.9504299163818359e-06, 1.9073486328125e-06,
  3.814697265625e-06, 3.6954879760742188e-06, 1.8477439880371094e-06,
  2.0265579223632812e-06, 1.4454126358032227e-06, 1.049041748046875e-05,
  2.002716064453125e-05, 6.0200691223144531e-06, 1.621246337890625e-05,
  2.288818359375e-05, 6.9141387939453125e-06, 1.1920928955078125e-05,
  6.198883056640625e-06, 8.106231689453125e-06, 6.67572021484375e-06,
  6.67572021484375e-06, 1.0251998901367188e-05, 9.059906005859375e-06,
  6.0796737670898438e-06, 4.0531158447265625e-06, 6.198883056640625e-06,
  2.3692846298217773e-06, 3.0696392059326172e-06, 1.4901161193847656e-06,
  3.3080577850341797e-06, 2.6822090148925781e-06, 1.6689300537109375e-06,
  1.7881393432617188e-06, 1.4901161193847656e-06, 9.059906005859375e-06,
  9.059906005859375e-06, 6.4722262322902679e-06, 1.4781951904296875e-05,
  1.33514404296875e-05, 5.7220458984375e-06, 8.2850456237792969e-06,
  6.67572021484375e-06,
};

/* Of a finite code. */
static inline double golden_value0(uint64_t code) {
  int exponent = (int)((code & UINT64_C(0x7fffffff)) >> 23);
  double value = (double)(code & (UINT64_C(0x800000) - 1));
  if (exponent > 0) {
    value += (double)UINT64_C(0x800000);
  } else {
    exponent = 1;
  }
  for (exponent -= 150; exponent > 0; --exponent) value *= 2;
  for (; exponent < 0; ++exponent) value /= 2;
  return (code & UINT64_C(0x80000000)) != 0 ? -value : value;
}

static inline size_t golden_mismatches0(const void* actual) {
  size_t count = 0;
  size_t left = 64;
  while (left-- > 0) {
    const uint32_t wanted = golden_expected0[left];
    uint32_t got;
    memcpy(&got, (const char*)actual + left * sizeof got, sizeof got);
    if (got == wanted ||
        ((got & UINT64_C(0x7fffffff)) > UINT64_C(0x7f800000) &&
         (wanted & UINT64_C(0x7fffffff)) > UINT64_C(0x7f800000))) continue;
    {
      const double bound = golden_bound0[left];
      const double error = golden_value0(got) - golden_value0(wanted);
      if (bound > 1.7976931348623157e308) continue;
      if ((got & UINT64_C(0x7fffffff)) <= UINT64_C(0x7f7fffff) &&
          (wanted & UINT64_C(0x7fffffff)) <= UINT64_C(0x7f7fffff) &&
          error <= bound && -error <= bound) continue;
    }
    ++count;
  }
  return count;
}

/* 16xf8E5M2 */
#define golden_expected1_size 16
#define golden_expected1_dim0 16
static const uint8_t golden_expected1[] = {
  0xba, 0x7e, 0xfc, 0xbb, 0x00, 0xbf, 0x3c, 0xfc, 0x30, 0x3c, 0xbe, 0x37, 0xb6,
  0x3d, 0xbd, 0xb9,
};
static const double golden_bound1[] = {
  0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
};

static inline size_t golden_mismatches1(const void* actual) {
  size_t count = 0;
  size_t left = 16;
  while (left-- > 0) {
    const uint8_t wanted = golden_expected1[left];
    uint8_t got;
    memcpy(&got, (const char*)actual + left * sizeof got, sizeof got);
    if (got == wanted ||
        ((got & UINT64_C(0x7f)) > UINT64_C(0x7c) &&
         (wanted & UINT64_C(0x7f)) > UINT64_C(0x7c))) continue;
    ++count;
  }
  return count;
}

#endif
/* NOLINTEND */
