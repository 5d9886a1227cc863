// The codes of a type: in the order of their values, and those at boundaries.

#ifndef MXREF_WORKFLOWS_DIFF_CODES_H_
#define MXREF_WORKFLOWS_DIFF_CODES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "mxref/numerics/tensor.h"

namespace mxref::diff {

// A rank numbers the codes of a type from its lowest value to its highest. The
// NaNs of each sign lie beyond the numbers of that sign.
class Order {
 public:
  explicit Order(ElementType type);

  std::uint64_t Code(std::uint64_t rank) const { return CodeAs(rank); }
  // Sets element i of `codes` to the code of rank (first + i) >> shift, whose
  // high bits are ignored. The type has 32 bits at most.
  void Fill(Tensor& codes, std::uint32_t first, int shift) const;

  // The next rank at which the sign changes, NaNs begin or end, or ranks end.
  std::uint64_t NextCut(std::uint64_t rank) const;
  bool IsCut(std::uint64_t rank) const {
    return rank == 0 || NextCut(rank - 1) == rank;
  }

 private:
  template <typename T>
  T CodeAs(T rank) const {
    return rank < static_cast<T>(half_) && type_.is_float()
               ? static_cast<T>(mask_) - rank
               : rank - static_cast<T>(half_);
  }
  template <typename T>
  void FillAs(Tensor& codes, std::uint32_t first, int shift) const;

  ElementType type_;
  std::uint64_t mask_;
  std::uint64_t half_;  // The number of negative codes.
  std::vector<std::uint64_t> cuts_;
};

// Every code of a type of up to 16 bits. Of a wider one: zeros, infinities,
// NaN, extremes, and the ties of every narrower precision with their
// neighbours. Values near 1 come first.
std::vector<std::uint64_t> BoundaryCodes(ElementType type);

// Equal, or both NaN.
inline bool SameCode(const ElementType& type, std::uint64_t a,
                     std::uint64_t b) {
  return a == b || ((type.is_float() || type.is_complex()) &&
                    type.format().IsNan(a) && type.format().IsNan(b));
}

// As ElementToString, for a type that is not complex.
std::string CodeToString(ElementType type, std::uint64_t code);

}  // namespace mxref::diff

#endif  // MXREF_WORKFLOWS_DIFF_CODES_H_
