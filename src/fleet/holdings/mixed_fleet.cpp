#include "fleet/holdings/mixed_fleet.h"

namespace capplan {
namespace {

/// Zones that fill with replicas. `order` keeps them by rising capacity.
class Zones {
 public:
  Zones(Count zones, size_t kinds) : kinds_(kinds), replicas_(zones * kinds) {
    order_.reserve(zones);
    for (Count number = 0; number < zones; ++number) order_.emplace_back(0, number);
  }

  /// Filling the emptiest zones to one level places most replicas at once.
  void place(size_t kind, const ReplicasAtRate& all) {
    double level = 0;
    double sum = all.rps * all.replicas;
    for (size_t filled = 0; filled < order_.size() && (filled == 0 || order_[filled].first < level); ++filled) {
      sum += order_[filled].first;
      level = sum / (filled + 1);
    }
    Count left = all.replicas;
    const auto take = [&](Zone& zone, Count count) {
      replicas_[zone.second * kinds_ + kind] += count;
      zone.first += all.rps * count;
      left -= count;
    };
    for (Zone& zone : order_) take(zone, std::clamp<Count>(to_count((level - zone.first) / all.rps), 0, left));
    while (left > 0) take(*std::ranges::min_element(order_), 1);
    std::ranges::sort(order_);
  }

  [[nodiscard]] Count in_emptiest(Count zones, size_t kind) const {
    Count replicas = 0;
    for (Count i = 0; i < zones; ++i) replicas += replicas_[order_[i].second * kinds_ + kind];
    return replicas;
  }

 private:
  using Zone = std::pair<double, size_t>;  ///< its capacity and its number
  size_t kinds_;
  std::vector<Count> replicas_;  ///< by zone, then by kind
  std::vector<Zone> order_;
};

}  // namespace

double surviving_rps(const Factors& factors, std::vector<ReplicasAtRate> kinds) {
  std::ranges::sort(kinds, std::greater(), &ReplicasAtRate::rps);
  Zones zones(factors.zones, kinds.size());
  for (size_t kind = 0; kind < kinds.size(); ++kind) zones.place(kind, kinds[kind]);

  Count left = 0;
  for (size_t kind = 0; kind < kinds.size(); ++kind) {
    kinds[kind].replicas = zones.in_emptiest(factors.zones - factors.lost(), kind);
    left += kinds[kind].replicas;
  }
  Count to_lose = factors.redundancy.doubled ? divide_up(left, 2) : factors.redundancy.spares;
  double rps = 0;
  for (const ReplicasAtRate& kind : kinds) {
    const Count lost = std::min(to_lose, kind.replicas);
    to_lose -= lost;
    rps += kind.rps * (kind.replicas - lost);
  }
  return rps;
}

}  // namespace capplan
