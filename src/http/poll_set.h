// A set of sockets for poll(2), in which adding, changing and removing one all take constant time.
#pragma once

#include <poll.h>

#include <cstddef>
#include <unordered_map>
#include <vector>

namespace capplan {

/// The sockets that are being waited on, each with the events that it waits for.
class PollSet {
 public:
  /// Sets the events, such as POLLIN, that a socket waits for. No events at all remove it from the set.
  void watch(int socket, short events);

  /// Removes a socket, if it is in the set.
  void remove(int socket);

  [[nodiscard]] bool empty() const { return sockets_.empty(); }

  /// Appends the sockets that are ready to `ready`. If none is, it waits up to so many milliseconds for one.
  void append_ready(std::vector<pollfd>& ready, int milliseconds);

 private:
  std::vector<pollfd> sockets_;
  std::unordered_map<int, size_t> indexes_;  ///< of each socket in `sockets_`
};

}  // namespace capplan
