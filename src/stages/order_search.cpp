#include "capplan/stages/order_search.h"

#include <cassert>

namespace capplan {
namespace {

/// An order that follows the plan's own lasts at least this many days, so that growth is not bought day by day.
constexpr Count kShortestCover = 31;

class OrderSearch {
 public:
  OrderSearch(Supply& supply, const OrderCalendar& calendar)
      : supply_(supply), calendar_(calendar), covered_until_(calendar.lead_days) {}

  void run() {
    cover_shortages_through(calendar_.horizon);
    top_up_to_the_plan();
    cover_shortages_through(calendar_.last_day);
  }

 private:
  /// A lasting order, and whether it leaves some days before a delivery to a bridge.
  struct Lasting {
    OrderedUnits order;
    bool needs_bridge = false;
  };

  [[nodiscard]] Count arrival_for(Count short_day) const { return std::max(short_day - 1, calendar_.lead_days); }

  /// A delivery that comes later than an order placed on the last day would is too far off to wait for.
  [[nodiscard]] std::set<Count> deliveries_after(Count day) const {
    std::set<Count> days = supply_.deliveries_after(day);
    days.erase(days.upper_bound(std::max(calendar_.horizon, calendar_.last_day + calendar_.lead_days)), days.end());
    return days;
  }

  /// Returns nothing unless a delivery ends the shortage. Where several deliveries each end a part of it, this is the
  /// part that lasts longest, and the rest is still short afterwards.
  [[nodiscard]] std::optional<OrderedUnits> find_bridge(Count short_day) const {
    Count last_stretch = short_day;
    for (const Count delivery : deliveries_after(short_day)) {
      if (!supply_.first_short_day({delivery, delivery})) {
        const Days days{last_stretch, delivery - 1};
        return OrderedUnits{supply_.units_lacking(days), arrival_for(short_day), delivery, days};
      }
      last_stretch = delivery;
    }
    return std::nullopt;
  }

  /// Buys for `days`, but nothing that a later delivery makes unnecessary.
  [[nodiscard]] Lasting size_lasting_order(Days days, Count placed) const {
    Lasting smallest{{.units = supply_.units_to_buy(days, placed), .sized_for = days}};
    for (const Count delivery : deliveries_after(days.first)) {
      const Days afterwards{delivery, std::max(delivery, days.last)};
      if (const Count units = supply_.units_to_buy(afterwards, placed); units < smallest.order.units)
        smallest = {{.units = units, .sized_for = afterwards}, true};
    }
    return smallest;
  }

  [[nodiscard]] Lasting find_lasting_order(Count short_day) const {
    const Count arrives = arrival_for(short_day);
    const bool is_the_plans_own = short_day <= calendar_.horizon;
    // A later order is what the plan would ask for on the day that it is placed.
    const Count placed = is_the_plans_own ? 0 : arrives - calendar_.lead_days;
    const Count last =
        is_the_plans_own ? calendar_.horizon : std::max(placed + calendar_.horizon, arrives + kShortestCover);
    Lasting lasting = size_lasting_order({short_day, last}, placed);
    lasting.order.arrives = arrives;
    return lasting;
  }

  void cover_shortages_through(Count last_day) {
    while (const std::optional<Count> short_day = supply_.first_short_day({covered_until_, last_day})) {
      const std::optional<OrderedUnits> bridge = find_bridge(*short_day);
      auto [order, awaits_delivery] = bridge ? Lasting{*bridge, true} : find_lasting_order(*short_day);
      if (order.units > kMaxReplicas - units_ordered_) return;
      // A delivery is known to be late today, unless it only looks so after orders that are themselves a forecast.
      order.to_sign =
          *short_day <= calendar_.horizon || order.arrives == calendar_.lead_days || (awaits_delivery && all_to_sign_);
      covered_until_ = order.units > 0 ? *short_day : *short_day + 1;
      if (order.units > 0) place(order);
    }
  }

  /// The plan's rounding may ask for more than any day within the horizon needs. Those units are ordered for the day
  /// on which the fleet runs out, provided that it then lasts longer.
  void top_up_to_the_plan() {
    OrderedUnits order = size_lasting_order({calendar_.horizon, calendar_.horizon}, 0).order;
    if (order.units == 0 || order.units > kMaxReplicas - units_ordered_) return;
    const std::optional<Count> short_day = supply_.first_short_day({calendar_.horizon + 1, kTenYears});
    if (short_day && supply_.units_lacking({*short_day, *short_day}) > order.units) return;
    order.arrives = short_day ? arrival_for(*short_day) : calendar_.lead_days;
    if (short_day) order.sized_for = {*short_day, *short_day};
    place(order);
  }

  void place(const OrderedUnits& order) {
    supply_.add(order);
    units_ordered_ += order.units;
    all_to_sign_ = all_to_sign_ && order.to_sign;
  }

  Supply& supply_;
  OrderCalendar calendar_;
  Count covered_until_;  ///< no day before this one can or needs to be helped
  Count units_ordered_ = 0;
  bool all_to_sign_ = true;
};

}  // namespace

void place_orders(Supply& supply, const OrderCalendar& calendar) {
  assert(calendar.horizon >= calendar.lead_days);
  OrderSearch(supply, calendar).run();
}

}  // namespace capplan
