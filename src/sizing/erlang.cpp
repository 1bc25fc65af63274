#include "capplan/sizing/erlang.h"

#include <algorithm>
#include <boost/math/tools/roots.hpp>
#include <cassert>
#include <cmath>

namespace capplan {
namespace {

/// A queue with a fixed load a, to which servers are added one at a time. The textbook formula has factorials that
/// overflow, so this follows the recurrence for Erlang B, the probability that all n servers are busy with no queue:
///
///     1 / B(n) = 1 + n / a × 1 / B(n − 1)        C(n) = n / ((n − a) / B(n) + a)
///
/// The recurrence forgets its starting value by a factor of e^50 over the ten standard deviations below the load. So it
/// starts there, and takes O(√a) steps.
class ErlangQueue {
 public:
  explicit ErlangQueue(double load) : load_(load) {
    assert(load > 0);
    constexpr double kWarmUpDeviations = 10;
    servers_ = static_cast<Count>(std::max(0.0, load - kWarmUpDeviations * std::sqrt(load)));
  }

  void add_server() {
    ++servers_;
    inverse_b_ = 1 + static_cast<double>(servers_) / load_ * inverse_b_;
  }

  [[nodiscard]] Count servers() const { return servers_; }
  [[nodiscard]] bool is_stable() const { return servers_ > load_; }

  [[nodiscard]] double wait_probability() const {
    if (!is_stable()) return 1;
    return servers_ / ((servers_ - load_) * inverse_b_ + load_);
  }

 private:
  double load_;
  Count servers_ = 0;
  double inverse_b_ = 1;
};

}  // namespace

double erlang_c(Count servers, double load) {
  if (load <= 0) return 0;
  if (servers <= load) return 1;

  // Once the probability has underflowed to 0, further servers change nothing.
  ErlangQueue queue(load);
  while (queue.servers() < servers && queue.wait_probability() > 0) queue.add_server();
  return queue.wait_probability();
}

Count erlang_servers(double load, double max_wait) {
  if (load <= 0) return 0;
  if (std::isnan(load) || load > kMaxReplicas) return round_up(load) + 1;  // past the limit of a pool either way

  ErlangQueue queue(load);
  while (!queue.is_stable() || queue.wait_probability() > max_wait) queue.add_server();
  return queue.servers();
}

double erlang_load(Count servers, double max_wait) {
  if (servers <= 0) return 0;

  const auto full_load = static_cast<double>(servers);
  const auto sign_of_excess = [&](double load) {
    const bool is_acceptable = load < full_load && erlang_c(servers, load) <= max_wait;
    return is_acceptable ? -1.0 : 1.0;
  };
  const auto is_narrow_enough = [&](double low, double high) {
    constexpr double kWidth = 5e-15;  // of the full load, which 48 halvings reach
    return high - low < kWidth * full_load;
  };
  return boost::math::tools::bisect(sign_of_excess, 0.0, full_load, is_narrow_enough).first;
}

}  // namespace capplan
