// Compiles the host code while device code is still being made. Only the assembler needs the
// fatbin's bytes, so gcc is given the C file of an empty fatbin, and is stopped before it
// assembles.
#pragma once
#include <atomic>
#include <future>

#include "compile/host_compiler.h"
#include "compile/steps.h"

namespace cukiln::compile {

class EarlyHost {
 public:
  EarlyHost(Steps& steps, const HostCompiler& compiler);

  /// Call when cudafe++ or a cicc has left its files. The last that the host code needs starts it.
  void note_done(const Step& step);
  /// Call before a file that the host code includes is written again.
  void wait();
  /// Makes the object, given the outline of the real fatbin. Nothing if the host compiler has to
  /// run in the usual way after all.
  std::optional<Messages> assemble(const std::string& outline);

 private:
  void compile();
  [[nodiscard]] Digest digest_with_stubs(const std::string& outline) const;

  Steps& steps_;
  std::string assembly_;
  std::string stub_file_;  ///< Empty if the compile cannot start early.
  std::atomic<int> awaited_ = 2;
  Digest seen_;  ///< Of the stubs and the fatbin that gcc saw; empty if it has not run.
  Messages messages_;
  std::future<void> running_;
};

}  // namespace cukiln::compile
