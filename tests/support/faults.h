// Plants the faults that `check` names, element by element, with none of the
// code that looks for them.

#ifndef MXREF_TESTS_SUPPORT_FAULTS_H_
#define MXREF_TESTS_SUPPORT_FAULTS_H_

#include <random>
#include <string>

#include "mxref/numerics/contraction.h"

namespace mxref::testing {

// What an H100 gives for a rows x K by columns x K product under `fault`, or
// "ok". Faults of scales need E8M0 ones, and a narrow accumulator needs none.
Tensor FaultyOutput(const Contraction& dot, const std::string& fault,
                    std::mt19937& random);

}  // namespace mxref::testing

#endif  // MXREF_TESTS_SUPPORT_FAULTS_H_
