// Unpacking xz faster than the archive library does.
#pragma once
#include <string>

#include "base/archive.h"

namespace cukiln::toolkit {

/// The plain bytes of an xz stream. It decodes ahead of the reader on a thread of its own, and as
/// many blocks at once as fit in `thread_memory`. The stream's checksums are skipped, so the caller
/// must check a digest of `packed`. `name` is for errors.
Source unpack_xz(Source packed, std::string name, std::uint64_t thread_memory);

}  // namespace cukiln::toolkit
