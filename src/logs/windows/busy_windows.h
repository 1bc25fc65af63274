#pragma once

#include <mutex>

#include "logs/tally/timeline.h"
#include "logs/windows/stretches.h"

namespace capplan::logs {

/// Keeps the requests in and around a log's busiest windows. The first reading of the log says which those are, and
/// a second one, of only the chunks that reach into them, brings the requests.
class WindowCollector {
 public:
  /// `profile` is complete, and of single requests.
  WindowCollector(const Profile& profile, const Timeline& timeline, const PeakPlaces& places);

  /// Whether any request from `first` through `last`, in epoch seconds, would be kept.
  [[nodiscard]] bool wants(Count first, Count last) const;
  /// Safe to call from several threads, in any order.
  void add(const Batch& batch);
  /// The busiest window comes first.
  std::vector<BusyWindow> finish();

 private:
  struct Wanted {
    BusyWindow window;
    Count zero_micros = 0;  ///< the moment that its requests' times count from
    Count from = 0;         ///< epoch seconds, with the lead-in
    Count until = 0;
    double around = 0;  ///< requests of the log from `from` to `until`
  };

  void want(WindowRole role, Count start, const Timeline& timeline);
  void want_next_busiest(const Timeline& timeline, const std::vector<Stretch>& busiest);

  const Profile& profile_;
  std::mutex mutex_;
  std::vector<Wanted> wanted_;
};

}  // namespace capplan::logs
