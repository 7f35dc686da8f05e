// The client side of the jobserver that make, cargo and others announce in MAKEFLAGS.
#pragma once
#include <optional>
#include <string_view>

#include "platform/descriptor.h"

namespace cukiln::platform {

class Jobserver {
 public:
  /// Nothing if the flags name no jobserver that this process can reach. Call it before making any
  /// pipe: make may close the descriptors that it names, and a new pipe could get their numbers.
  static std::optional<Jobserver> connect(std::string_view make_flags);

  /// A token, if one is free now.
  [[nodiscard]] std::optional<char> try_take() const;
  void give_back(char token) const;

 private:
  explicit Jobserver(Descriptor pipe) : pipe_(std::move(pipe)) {}
  Descriptor pipe_;  ///< A semaphore on Windows.
};

}  // namespace cukiln::platform
