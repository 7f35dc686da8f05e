// A store in a sandbox, whose variables this process takes on.
#pragma once
#include "store/store.h"
#include "support/sandbox.h"

namespace cukiln::store {

inline const Digest kKey = sha256("key");

class StoreTest : public ::testing::Test, public testing::Sandbox {
 protected:
  StoreTest() {
    env["no_proxy"] = "127.0.0.1";
    platform::set_environment(env);
  }

  void set(const std::string& name, const std::string& value) {
    env[name] = value;
    platform::set_environment(env);
  }

  /// Stores on one machine, and reads on a new one.
  std::string round_trip(const std::string& text) {
    const Digest key = sha256(text);
    Store().put(key, EntryWriter().add("part", text));
    Store().upload_queue(true);
    fs::remove_all(home());
    const auto entry = Store().find(key);
    return entry ? entry->text("part") : "";
  }
};

}  // namespace cukiln::store
