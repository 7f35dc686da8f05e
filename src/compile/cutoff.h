// The third level of the cache: the early cutoff.
//
// cicc's front end is a small part of its work. With -lto it stops there and writes IR in place of
// PTX. So PTX is stored under the digest of the IR, and after an edit such a run (a probe) tells
// whether the device code changed at all. The IR does not record back-end options, so the key has
// cicc's whole command too.
//
// A first compile needs a probe of its own to learn its IR: -olto would give it for free, but
// changes the PTX of some large kernels. So that a cold build is as fast as nvcc's, it stores its
// text instead, and that is probed at the first edit that needs it.
#pragma once
#include <optional>

#include "compile/pinning.h"
#include "compile/steps.h"

namespace cukiln::compile {

/// A pinned copy of a preprocessed file.
struct PinnedText {
  std::string file;
  Digest digest;
  PinnedLines lines;
};

/// Writes the pinned copy of `file`, whose content is `text`, beside it.
PinnedText pin(const std::string& file, const Preprocessed& text, const Setting& setting,
               const std::vector<Prototype>& left_out = {});

/// Whether the options of a cicc step keep positions out of its output.
bool ignores_positions(const Step& cicc);
/// `cicc`, reading the pinned text in place of the real one.
Step on_pinned_text(Step cicc, const PinnedText& pinned, const Setting& setting);
/// `cicc`, writing its IR to `file` in place of PTX.
Step as_probe(Step cicc, const std::string& file);

/// Leaves the step's PTX and stub, and returns what it prints. `pinned` may be null.
Messages compile_device_code(Steps& steps, const Step& cicc, const PinnedText* pinned);

/// Whether this toolkit's undocumented options do what the cutoff relies on. Tried with planted
/// edits; only a pass is remembered.
bool passes_self_test(Steps& steps);

}  // namespace cukiln::compile
