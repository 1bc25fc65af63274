#include "stages/mixed_fleet.h"

namespace capplan {
namespace {

struct Zone {
  double rps = 0;
  std::vector<Count> replicas;  ///< by kind

  void take(size_t kind, double rps_each, Count count) {
    replicas[kind] += count;
    rps += rps_each * count;
  }
};

/// `zones` are in order of rising capacity. Filling the emptiest to one level places most replicas at once.
void place(std::vector<Zone>& zones, size_t kind, const ReplicasAtRate& all) {
  double level = 0;
  double sum = all.rps * all.replicas;
  for (size_t filled = 0; filled < zones.size() && (filled == 0 || zones[filled].rps < level); ++filled) {
    sum += zones[filled].rps;
    level = sum / (filled + 1);
  }
  Count left = all.replicas;
  for (Zone& zone : zones) {
    const Count count = std::clamp<Count>(round_down((level - zone.rps) / all.rps), 0, left);
    zone.take(kind, all.rps, count);
    left -= count;
  }
  for (; left > 0; --left) std::ranges::min_element(zones, {}, &Zone::rps)->take(kind, all.rps, 1);
  std::ranges::stable_sort(zones, {}, &Zone::rps);
}

}  // namespace

double surviving_rps(const Factors& factors, std::vector<ReplicasAtRate> kinds) {
  std::ranges::stable_sort(kinds, std::greater(), &ReplicasAtRate::rps);
  std::vector<Zone> zones(factors.zones, {0, std::vector<Count>(kinds.size())});
  for (size_t kind = 0; kind < kinds.size(); ++kind) place(zones, kind, kinds[kind]);
  zones.resize(factors.zones - factors.lost());

  Count left = 0;
  for (size_t kind = 0; kind < kinds.size(); ++kind) {
    kinds[kind].replicas = 0;
    for (const Zone& zone : zones) kinds[kind].replicas += zone.replicas[kind];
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
