#pragma once

#include <array>

#include "capplan/fleet/evaluate.h"
#include "capplan/plan/resolved.h"

namespace capplan {

/// The fleet that keeps its promise in a share of the draws. Unknown where too many draws do not fit at all.
/// With holdings, it is those that serve at the horizon and an order.
struct Assurance {
  double share = 0;
  Maybe replicas;
  Maybe gpus;
  Maybe cost_per_month;
  Maybe replicas_to_order;
};

/// What one input's range does alone.
struct Swing {
  std::string key;
  double low = 0;
  double high = 0;
  Maybe fewest;  ///< replicas; with holdings, those to order
  Maybe most;
  double ratio = 1;  ///< of the load at its two ends, before rounding
};

/// Whether the key is one of `cost`, the pool's or a holding's.
bool is_price(const std::string& key);

struct Risk {
  double chance_holds = 0;
  std::array<Assurance, 3> levels;  ///< 50, 90 and 99%
  bool replaces_forecast_error = false;
  std::vector<Swing> swings;  ///< the widest first
  Maybe cost_low;             ///< the planned fleet's month at the 5th and 95th percentile, where a price has a range
  Maybe cost_high;

  /// False where only prices have ranges, so that the chance says nothing.
  [[nodiscard]] bool moves_size() const {
    return std::ranges::any_of(swings, [](const Swing& swing) { return !is_price(swing.key); });
  }
};

/// Nothing for a plan without ranges or without a size.
std::optional<Risk> risk_of(const Resolved& resolved, const Result& base);

}  // namespace capplan
