// The compiled kernels that this build holds.

#ifndef MXREF_GPU_RUNTIME_CODE_OBJECTS_H_
#define MXREF_GPU_RUNTIME_CODE_OBJECTS_H_

#include <string_view>
#include <vector>

namespace mxref::gpu {

struct CodeObject {
  std::string_view architecture;
  std::string_view image;  // An ELF file.
};

std::vector<CodeObject> CodeObjects();

}  // namespace mxref::gpu

#endif  // MXREF_GPU_RUNTIME_CODE_OBJECTS_H_
