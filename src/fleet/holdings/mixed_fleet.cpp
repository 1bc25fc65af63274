#include "fleet/holdings/mixed_fleet.h"

#include <algorithm>
#include <cassert>
#include <functional>

namespace capplan {
namespace {

/// The zones of a pool, as they are filled with one kind of replica after another.
class ZonePlacement {
 public:
  ZonePlacement(Count zones, size_t kind_count) : kind_count_(kind_count), replicas_(zones * kind_count) {
    assert(zones > 0);
    by_capacity_.reserve(zones);
    for (Count number = 0; number < zones; ++number) by_capacity_.push_back({.number = static_cast<size_t>(number)});
  }

  /// Places each replica in the zone with the least capacity so far. To be quick for large fleets, it first fills the
  /// zones to a common level, and then places only the few that remain one by one.
  void place(size_t kind, const ReplicasAtRate& batch) {
    Count unplaced = batch.replicas;
    const auto put = [&](Zone& zone, Count count) {
      replicas_[zone.number * kind_count_ + kind] += count;
      zone.rps += batch.rps * count;
      unplaced -= count;
    };

    const double level = find_fill_level(batch.rps * batch.replicas);
    for (Zone& zone : by_capacity_) {
      const Count below_level = to_count((level - zone.rps) / batch.rps);
      put(zone, std::clamp<Count>(below_level, 0, unplaced));
    }
    while (unplaced > 0) put(*std::ranges::min_element(by_capacity_), 1);
    std::ranges::sort(by_capacity_);
  }

  /// Returns the replicas of one kind in the `zones` zones with the least capacity.
  [[nodiscard]] Count count_in_emptiest(Count zones, size_t kind) const {
    Count replicas = 0;
    for (Count i = 0; i < zones; ++i) replicas += replicas_[by_capacity_[i].number * kind_count_ + kind];
    return replicas;
  }

 private:
  struct Zone {
    double rps = 0;
    size_t number = 0;

    auto operator<=>(const Zone&) const = default;
  };

  /// Returns the capacity that the emptiest zones would all reach if `added_rps` could be poured into them like water.
  [[nodiscard]] double find_fill_level(double added_rps) const {
    double total = added_rps + by_capacity_.front().rps;
    double level = total;
    for (size_t i = 1; i < by_capacity_.size() && by_capacity_[i].rps < level; ++i) {
      total += by_capacity_[i].rps;
      level = total / (i + 1);
    }
    return level;
  }

  size_t kind_count_;
  std::vector<Count> replicas_;    ///< by zone, then by kind
  std::vector<Zone> by_capacity_;  ///< the emptiest first
};

}  // namespace

double surviving_rps(const Factors& factors, std::vector<ReplicasAtRate> kinds) {
  std::ranges::sort(kinds, std::greater(), &ReplicasAtRate::rps);
  ZonePlacement zones(factors.zones, kinds.size());
  for (size_t kind = 0; kind < kinds.size(); ++kind) zones.place(kind, kinds[kind]);

  // The fullest zones are lost.
  Count replicas_left = 0;
  for (size_t kind = 0; kind < kinds.size(); ++kind) {
    kinds[kind].replicas = zones.count_in_emptiest(factors.zones - factors.lost(), kind);
    replicas_left += kinds[kind].replicas;
  }

  // Then the fastest of the replicas that are left.
  Count still_to_lose = factors.redundancy.doubled ? divide_up(replicas_left, 2) : factors.redundancy.spares;
  double rps = 0;
  for (const ReplicasAtRate& kind : kinds) {
    const Count lost = std::min(still_to_lose, kind.replicas);
    still_to_lose -= lost;
    rps += kind.rps * (kind.replicas - lost);
  }
  return rps;
}

}  // namespace capplan
