#include "engines/channel.h"

namespace cukiln::engines {

void Channel::send(std::string_view verb, std::string_view word, std::string_view body) {
  send_raw(fmt("@cukiln {} {} {}\n", verb, body.size(), word).append(body));
}

void Channel::send_raw(std::string_view bytes) {
  const std::scoped_lock lock(sending_);
  if (!link_.write(bytes)) link_.writer.close();
}

void Channel::stop_sending() {
  const std::scoped_lock lock(sending_);
  link_.writer.close();
}

Message Channel::receive(std::optional<std::chrono::milliseconds> patience) {
  for (;;) {
    while (!unread_.contains('\n')) {
      if (!link_.read(unread_, patience)) return {};
    }
    const std::string line = unread_.substr(0, unread_.find('\n'));
    unread_.erase(0, line.size() + 1);
    const Strings words = split(line.substr(std::min(line.find("@cukiln "), line.size())), ' ');
    const auto size = words.size() == 4 ? parse_number<std::size_t>(words[2]) : std::nullopt;
    if (!size || words[1] == "alive") continue;
    while (unread_.size() < *size) {
      if (!link_.read(unread_, patience)) return {};
    }
    Message message{words[1], words[3], unread_.substr(0, *size)};
    unread_.erase(0, *size);
    return message;
  }
}

}  // namespace cukiln::engines
