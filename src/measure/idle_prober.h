#pragma once

#include "capplan/measure/workload.h"
#include "measure/in_flight_request.h"

namespace capplan::measure {

/// Thrown where the deadline passes, or the user interrupts, in the middle of some step.
struct CutShort {};

/// What is asked of the replicas, one request at a time, while no run loads them.
class IdleServer {
 public:
  /// `replicas` is how many there are behind all of the transport's addresses together.
  IdleServer(Transport& transport, const Workload& workload, const Slo& slo, Count replicas, double deadline);

  /// The best of a few requests of mean length to each replica. Fails if they all do at some address.
  Flight baseline();
  /// Sends the longest common prompt, and answer. Where that misses the SLO, finds the length at which it starts.
  std::vector<IdleProbe> probe_lengths();
  /// Waits until each replica answers about as fast as when idle. Gives the last failure of one that no longer does.
  std::optional<Flight> drain();
  /// Puts the prefix that the requests share into each replica's cache.
  void warm_prefix();

  /// How long a request may be silent. It follows the SLO, the window and the idle latencies seen so far.
  [[nodiscard]] double patience() const;

 private:
  Flight ask_at(size_t address, const Ask& ask, double patience);
  [[nodiscard]] Ask with_short_answer(Ask ask) const;
  void probe_by(bool by_output, std::vector<IdleProbe>& probes);
  std::optional<Flight> drain_one(size_t address);
  void pause(double seconds);

  Transport& transport_;
  const Workload& workload_;
  Slo slo_;
  Count replicas_;
  double deadline_;
  double slowest_first_token_ = 0;
  std::vector<double> idle_seconds_;  ///< of the baseline's request, by address
};

}  // namespace capplan::measure
