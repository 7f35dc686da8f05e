#include "platform/jobserver.h"

#include "platform/make_flags.h"
#include "platform/windows/win32.h"

namespace cukiln::platform {

std::optional<Jobserver> Jobserver::connect(std::string_view make_flags) {
  Descriptor semaphore =
      win32::own(OpenSemaphoreW(SYNCHRONIZE | SEMAPHORE_MODIFY_STATE, FALSE,
                                win32::wide(jobserver_address(make_flags)).c_str()));
  if (!semaphore) return std::nullopt;
  return Jobserver(std::move(semaphore));
}

std::optional<char> Jobserver::try_take() const {
  if (WaitForSingleObject(win32::handle(pipe_), 0) != WAIT_OBJECT_0) return std::nullopt;
  return '+';
}

void Jobserver::give_back(char /*token*/) const {
  ReleaseSemaphore(win32::handle(pipe_), 1, nullptr);
}

}  // namespace cukiln::platform
