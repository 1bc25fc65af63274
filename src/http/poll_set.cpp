#include "http/poll_set.h"

namespace capplan {

void PollSet::watch(int socket, short events) {
  if (events == 0) {
    remove(socket);
    return;
  }

  const auto [entry, is_new] = indexes_.try_emplace(socket, sockets_.size());
  if (is_new) sockets_.push_back({.fd = socket, .events = 0, .revents = 0});
  sockets_[entry->second].events = events;
}

void PollSet::remove(int socket) {
  const auto entry = indexes_.find(socket);
  if (entry == indexes_.end()) return;

  // The last socket takes its place.
  const size_t index = entry->second;
  sockets_[index] = sockets_.back();
  indexes_[sockets_[index].fd] = index;
  sockets_.pop_back();
  indexes_.erase(socket);
}

void PollSet::append_ready(std::vector<pollfd>& ready, int milliseconds) {
  if (poll(sockets_.data(), sockets_.size(), milliseconds) <= 0) return;
  for (const pollfd& socket : sockets_) {
    if (socket.revents != 0) ready.push_back(socket);
  }
}

}  // namespace capplan
