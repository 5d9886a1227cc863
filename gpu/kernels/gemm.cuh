// What the matrix kernels share: which square of the result a block computes,
// and how sums enter and leave registers. A kernel is named
// <instruction>_<lhs>_<rhs>_<accumulator>, with types as MLIR spells them.

#ifndef MXREF_GPU_KERNELS_GEMM_CUH_
#define MXREF_GPU_KERNELS_GEMM_CUH_

#include <cstdint>

#include "gpu/kernels/codecs.cuh"
#include "gpu/kernels/common.cuh"

namespace mxref::gpu {

enum class SumType : std::uint8_t { kF32, kF16, kI32 };

// One side of a block's square. Rows past the operand's end repeat its last.
class Panel {
 public:
  MXREF_DEVICE Panel(const PackedRows& packed, std::int64_t batch,
                     std::int64_t tile)
      : packed_(packed),
        first_(batch * packed.rows + tile * kGemmTile),
        rows_(Min<std::int64_t>(packed.rows - tile * kGemmTile, kGemmTile)) {}

  MXREF_DEVICE int rows() const { return rows_; }
  MXREF_DEVICE std::int64_t first() const { return first_; }
  MXREF_DEVICE const std::uint8_t* Row(int row) const {
    return packed_.data + (first_ + Min(row, rows_ - 1)) * packed_.pitch;
  }
  MXREF_DEVICE const std::uint8_t* Scales(int row) const {
    return packed_.scales +
           (first_ + Min(row, rows_ - 1)) * packed_.scale_pitch;
  }
  // The `kScales` scales that a row has for one instruction, in one word.
  template <int kScales>
  MXREF_DEVICE std::uint32_t ScaleWord(int row,
                                       std::int64_t instruction) const {
    std::uint32_t word = 0;
    for (int i = 0; i < kScales; ++i) {
      word |= std::uint32_t{Scales(row)[instruction * kScales + i]} << 8 * i;
    }
    return word;
  }

 private:
  const PackedRows& packed_;
  std::int64_t first_;
  int rows_;
};

class Square {
 public:
  MXREF_DEVICE explicit Square(const GemmArguments& a)
      : Square(a, (a.lhs.rows + kGemmTile - 1) / kGemmTile,
               (a.rhs.rows + kGemmTile - 1) / kGemmTile, BlockIndex()) {}

  MXREF_DEVICE bool Holds(int row, int column) const {
    return row < lhs.rows() && column < rhs.rows();
  }
  template <typename T>
  MXREF_DEVICE T& Sum(int row, int column) const {
    return static_cast<T*>(a_.sums)[origin_ + row * a_.rhs.rows + column];
  }

  // The bits that the chain of an element starts from.
  template <SumType kType>
  MXREF_DEVICE std::uint32_t Start(int row, int column) const {
    if (a_.mode != SumMode::kContinue || !Holds(row, column)) return 0;
    if (kType != SumType::kF16) return Sum<std::uint32_t>(row, column);
    return Hardware<Codec::kF16>::Narrow(Sum<float>(row, column));
  }

  template <SumType kType>
  MXREF_DEVICE void Finish(int row, int column, std::uint32_t bits) const {
    if (!Holds(row, column)) return;
    if (kType == SumType::kI32) {
      Sum<std::uint32_t>(row, column) = bits;
      return;
    }
    Finish(row, column,
           kType == SumType::kF16 ? Hardware<Codec::kF16>::Widen(bits)
                                  : BitCast<float>(bits));
  }

  template <typename Real>
  MXREF_DEVICE void Finish(int row, int column, Real sum) const {
    Real& stored = Sum<Real>(row, column);
    if (a_.mode == SumMode::kAdd) sum += stored;
    stored = sum != sum ? static_cast<Real>(__builtin_nanf("")) : sum;
  }

  const Panel lhs;
  const Panel rhs;

 private:
  MXREF_DEVICE Square(const GemmArguments& a, std::uint32_t down,
                      std::uint32_t across, std::uint32_t block)
      : lhs(a.lhs, block / across / down, block / across % down),
        rhs(a.rhs, block / across / down, block % across),
        a_(a),
        origin_(lhs.first() * a.rhs.rows +
                std::int64_t{block % across} * kGemmTile) {}

  const GemmArguments& a_;
  std::int64_t origin_;
};

// A thread's share of an accumulator. Two f16 sums share a register.
// where(i) is the Place of sum i in the square.
template <SumType kType, int kSums>
struct Fragment {
  static constexpr int kPerRegister = kType == SumType::kF16 ? 2 : 1;

  template <typename Where>
  MXREF_DEVICE void Start(const Square& square, Where where) {
#pragma unroll
    for (int i = 0; i < kSums; ++i) {
      const auto [row, column] = where(i);
      const std::uint32_t bits = square.Start<kType>(row, column);
      std::uint32_t& word = registers[i / kPerRegister];
      word = i % kPerRegister == 0 ? bits : word | bits << 16;
    }
  }

  template <typename Where>
  MXREF_DEVICE void Finish(const Square& square, Where where) const {
#pragma unroll
    for (int i = 0; i < kSums; ++i) {
      const auto [row, column] = where(i);
      square.Finish<kType>(
          row, column, registers[i / kPerRegister] >> i % kPerRegister * 16);
    }
  }

  std::uint32_t registers[kSums / kPerRegister];
};

struct Place {
  int row;
  int column;
};

template <typename T>
MXREF_DEVICE T Read(const std::uint8_t* at) {
  return *reinterpret_cast<const T*>(at);
}

// A GEMM whose instruction reads registers. Each warp takes a patch of
// Instruction::kRows x kColumns at a time.
template <typename Instruction>
MXREF_DEVICE void MultiplyInWarps(const GemmArguments& a) {
  constexpr int kLanes = Instruction::kLanes;
  constexpr int kRows = Instruction::kRows;
  constexpr int kColumns = Instruction::kColumns;
  constexpr int kAcross = kGemmTile / kColumns;
  const Square square(a);
  const int lane = ThreadIndex() % kLanes;
#pragma unroll 1
  for (int patch = ThreadIndex() / kLanes; patch < kGemmTile / kRows * kAcross;
       patch += kBlockThreads / kLanes) {
    const Place corner = {patch / kAcross * kRows, patch % kAcross * kColumns};
    if (!square.Holds(corner.row, corner.column)) continue;
    const auto where = [&](int i) {
      const Place place = Instruction::PlaceOf(lane, i);
      return Place{corner.row + place.row, corner.column + place.column};
    };
    Fragment<Instruction::kSumType, kRows * kColumns / kLanes> sums;
    sums.Start(square, where);
#pragma unroll 1
    for (std::int64_t k = 0; k < a.depth_bytes; k += Instruction::kStepBytes) {
      Instruction::Step(square, corner, lane, k, sums.registers);
    }
    sums.Finish(square, where);
  }
}

}  // namespace mxref::gpu

#endif  // MXREF_GPU_KERNELS_GEMM_CUH_
