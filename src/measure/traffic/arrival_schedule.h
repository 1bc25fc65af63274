#pragma once

#include <memory>
#include <queue>

#include "capplan/measure/workload.h"

namespace capplan::measure {

/// Which requests one run sends.
struct Share {
  double total_rps = 0;  ///< over all replicas, in the busiest window
  WindowRole window = WindowRole::kBusiest;
  std::uint64_t number = 0;  ///< each run has its own, and so another offset into the window
  double lead_in = 0;
  /// A load-aware router spares a replica that has just taken a long request. A replica that is tested alone has no
  /// such router, so its share leaves a longer pause after a long request, and a shorter one after a short one.
  bool by_tokens = false;
};

/// The requests of one run in order of time, from the start of its lead-in and without end. It points into the
/// workload, and a copy goes on by itself from where the original stood.
class Schedule {
 public:
  Schedule(const Workload& workload, const Share& share);

  [[nodiscard]] const TimedAsk& peek() const { return layers_.top().next; }
  TimedAsk take();

 private:
  /// An even share of one stretch, moved by `shift` seconds.
  struct Layer {
    const Stretch* stretch = nullptr;
    double share = 1;
    double shift = 0;
    Count length_offset = 0;  ///< each request has the lengths of the one so many places on
    double token_weight = 0;  ///< how far a request counts by its tokens, and not as one
    double mean_uncached = 0;
    double mean_output = 0;
    Count index = 0;
    double credit = 0;
    std::uint64_t draws = 0;
    TimedAsk next;

    [[nodiscard]] TimedAsk at(Count position) const;
    void advance();
    bool operator<(const Layer& other) const { return next.at > other.next.at; }
  };

  /// Returns the rate that the layer carries, which is `wanted_rps` or all that the stretch has.
  double add_layer(const Stretch& stretch, double wanted_rps, double shift, const Share& share,
                   Count length_offset = 0);
  /// The same for a window of which only a share was kept: further copies, each hardly moved, restore its bursts.
  double add_whole_window(const Stretch& stretch, double wanted_rps, const Share& share);

  std::shared_ptr<const Stretch> repeated_;  ///< a window without its surroundings, for copies that are moved in time
  std::priority_queue<Layer> layers_;
};

}  // namespace capplan::measure
