// Detects a lost CUDA context, also in a program that never synchronises or checks for errors.
//
// A kernel fault is asynchronous and sticky: the driver returns it from every later call in that
// context. The monitor keeps the set of contexts with submitted work, and synchronises them at the
// last point where the error can be read: before a context is destroyed, and at process exit.
#pragma once

namespace cukiln::injection {

/// Records a lost context if `error` is a sticky CUresult, unless this process is the child of a
/// GoogleTest death test.
void record_if_sticky(int error);

/// Adds the calling thread's context to the set that has submitted work.
void track_current_context();
/// Adds `change` to the number of active stream captures. Synchronising would invalidate a
/// capture, so check_contexts does not while there is one.
void count_stream_captures(int change);

/// Waits for the work of each tracked context, records a sticky error, and empties the set.
/// Returns false if work was still running after `timeout_milliseconds`; such contexts stay in it.
bool check_contexts(int timeout_milliseconds);
/// As check_contexts, but always empties the set. Call it before a context handle becomes invalid.
void release_contexts();

}  // namespace cukiln::injection
