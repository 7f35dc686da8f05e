#include "test/exec/cuda_errors.h"

#include <map>

#include "base/text.h"

namespace cukiln::test {

std::string describe_cuda_error(int error) {
  static const std::map<int, std::string_view> kDescriptions = {
      {1, "invalid launch configuration or argument"},
      {2, "out of memory"},
      {200, "invalid kernel image"},
      {209, "no kernel image for this GPU"},
      {214, "uncorrectable ECC error"},
      {218, "invalid PTX"},
      {222, "unsupported PTX version"},
      {700, "illegal address"},
      {701, "too many resources requested for the launch"},
      {702, "launch timeout"},
      {710, "device-side assertion"},
      {714, "hardware stack error"},
      {715, "illegal instruction"},
      {716, "misaligned address"},
      {717, "invalid address space"},
      {718, "invalid program counter"},
      {719, "trap or unspecified launch failure"},
      {720, "cooperative launch too large"}};
  const auto found = kDescriptions.find(error);
  return found == kDescriptions.end() ? fmt("CUDA error {}", error)
                                      : fmt("{} (CUDA error {})", found->second, error);
}

}  // namespace cukiln::test
