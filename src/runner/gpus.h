// Whether this machine has a GPU that works. The driver is only ever called from a helper process,
// `cukiln gpus`, so one that hangs or crashes cannot take cukiln with it.
#pragma once
#include "runner/results.h"

namespace cukiln::runner {

/// The GPUs that CUDA_VISIBLE_DEVICES allows. The first call probes them, and from then on the
/// driver stays initialised, which shortens the start of every test. Never throws an Error.
const Gpus& probe_gpus();
/// Probes afresh, to tell whether a GPU broke under the tests.
Gpus probe_gpus_again();

/// The helper's work: checks each GPU from this process, by having it fill memory or, with
/// `launch`, run a kernel.
Gpus examine_gpus(bool launch);

}  // namespace cukiln::runner
