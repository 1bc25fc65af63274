#include "capplan/sizing/erlang.h"

namespace capplan {
namespace {

/// The recurrence for 1 / Erlang B. It forgets its starting value by a factor of e^50 over the ten standard
/// deviations below the load, so it starts there and takes O(√load) steps.
class Recurrence {
 public:
  explicit Recurrence(double load)
      : load_(load), servers_(static_cast<Count>(std::max(0.0, load - 10 * std::sqrt(load)))) {}

  void add_server() { inverse_b_ = 1 + static_cast<double>(++servers_) / load_ * inverse_b_; }
  [[nodiscard]] Count servers() const { return servers_; }
  [[nodiscard]] bool stable() const { return servers_ > load_; }
  [[nodiscard]] double wait() const { return stable() ? servers_ / ((servers_ - load_) * inverse_b_ + load_) : 1; }

 private:
  double load_;
  Count servers_;
  double inverse_b_ = 1;
};

}  // namespace

double erlang_c(Count servers, double load) {
  if (load <= 0) return 0;
  if (servers <= load) return 1;
  Recurrence queue(load);
  while (queue.servers() < servers && queue.wait() > 0) queue.add_server();
  return queue.wait();
}

Count erlang_servers(double load, double max_wait) {
  if (load <= 0) return 0;
  if (!(load <= kMaxReplicas)) return round_up(load) + 1;  // past the limit of a pool either way
  Recurrence queue(load);
  while (!queue.stable() || queue.wait() > max_wait) queue.add_server();
  return queue.servers();
}

double erlang_load(Count servers, double max_wait) {
  double low = 0;
  auto high = static_cast<double>(servers);
  for (int step = 0; step < 48; ++step) {
    const double middle = (low + high) / 2;
    if (erlang_c(servers, middle) <= max_wait) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace capplan
