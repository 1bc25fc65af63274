// Turns a workload and a rate into the requests of one run. A rate below the log's takes an even sample of the window,
// which keeps its bursts. A higher rate lays further windows, and then shifted copies, over the whole window.
#pragma once

#include <cstdint>
#include <memory>
#include <queue>

#include "capplan/measure/workload.h"

namespace capplan::measure {

/// Which requests one run sends.
struct RunSpec {
  double total_rps = 0;  ///< Over all replicas, in the busiest window.
  WindowRole window = WindowRole::kBusiest;
  std::uint64_t number = 0;  ///< Each run has its own, and so takes another sample of the window.
  double lead_in = 0;        ///< The seconds of load before the window.
  /// A load-aware router spares a replica that has just taken a long request. A replica that is tested alone has no
  /// such router, so its sample leaves a longer pause after a long request, and a shorter one after a short one.
  bool spaced_by_tokens = false;
};

/// The requests of one run in order of time, from the start of its lead-in and without end. It points into the
/// workload, which has to outlive it. A copy goes on by itself from where the original stood.
class ArrivalSchedule {
 public:
  ArrivalSchedule(const Workload& workload, const RunSpec& run);

  /// Returns the next request without taking it.
  [[nodiscard]] const TimedRequest& peek() const { return streams_.top().next; }

  /// Returns the next request, and moves on to the one after it.
  TimedRequest take();

 private:
  /// An even sample of one window. The schedule merges several of these.
  struct SampleStream {
    const TrafficWindow* window = nullptr;
    double fraction = 1;      ///< Of the window's requests.
    double shift = 0;         ///< Seconds that are added to every time.
    Count length_offset = 0;  ///< Each request has the lengths of the one so many places later.
    double token_weight = 0;  ///< From 0 to 1: how far a request counts by its tokens, and not as one request.
    double mean_uncached = 0;
    double mean_output = 0;
    Count position = 0;  ///< Of the next request to consider. It may lie outside the window's list.
    double credit = 0;
    std::uint64_t random_state = 0;
    TimedRequest next;

    [[nodiscard]] TimedRequest request_at(Count index) const;
    [[nodiscard]] double weigh(const RequestSpec& spec) const;
    void advance();

    /// Puts the stream with the earliest request on top of the queue.
    bool operator<(const SampleStream& other) const { return next.at > other.next.at; }
  };

  double add_log_windows(const Workload& workload, const TrafficWindow& window);
  double add_restored_window(const TrafficWindow& window, double wanted_rps);
  double make_poisson_filler(const Workload& workload);
  double add_stream(const TrafficWindow& window, double wanted_rps, double shift, Count length_offset = 0);

  RunSpec run_;
  std::shared_ptr<const TrafficWindow> filler_;  ///< The window whose shifted copies make up the rest of the rate.
  std::priority_queue<SampleStream> streams_;
};

}  // namespace capplan::measure
