#include "fleet/orders/order_search.h"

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
  /// The order after the plan's own is due tomorrow at the earliest, so that today's has the size that the plan states.
  [[nodiscard]] Count arrival_for(Count short_day) const {
    const bool follows_todays = short_day > calendar_.horizon && has_lasting_order_today_;
    return std::max(short_day - 1, calendar_.lead_days + (follows_todays ? 1 : 0));
  }

  /// Leaves out of an order what only the end of a contract makes necessary, where that is more than `grace` days off.
  /// That part then gets an order of its own, and is not paid for beside the contract.
  [[nodiscard]] OrderedUnits without_renewals(OrderedUnits order, Count short_day, Count grace) const {
    const Count end = supply_.next_end_after(short_day + grace);
    if (end > order.sized_for.last) return order;
    const Days before{short_day, end - 1};
    if (const Count units = supply_.units_lacking(before); units < order.units) {
      order.units = units;
      order.sized_for = before;
    }
    return order;
  }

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
        return without_renewals({supply_.units_lacking(days), arrival_for(short_day), delivery, days}, short_day, 0);
      }
      last_stretch = delivery;
    }
    return std::nullopt;
  }

  /// Buys for `days`, but nothing that a later delivery makes unnecessary.
  [[nodiscard]] OrderedUnits size_lasting_order(Days days, Count placed) const {
    OrderedUnits smallest{.units = supply_.units_to_buy(days, placed), .sized_for = days};
    for (const Count delivery : deliveries_after(days.first)) {
      const Days afterwards{delivery, std::max(delivery, days.last)};
      if (const Count units = supply_.units_to_buy(afterwards, placed); units < smallest.units)
        smallest = {.units = units, .sized_for = afterwards};
    }
    return smallest;
  }

  [[nodiscard]] OrderedUnits find_lasting_order(Count short_day) const {
    const Count arrives = arrival_for(short_day);
    const bool is_the_plans_own = short_day <= calendar_.horizon;
    // A later order is what the plan would ask for on the day that it is placed.
    const Count placed = is_the_plans_own ? 0 : arrives - calendar_.lead_days;
    const Count last =
        is_the_plans_own ? calendar_.horizon : std::max(placed + calendar_.horizon, arrives + kShortestCover);
    OrderedUnits order = size_lasting_order({short_day, last}, placed);
    order.arrives = arrives;
    return without_renewals(order, short_day, kShortestCover);
  }

  void cover_shortages_through(Count last_day) {
    while (const std::optional<Count> short_day = supply_.first_short_day({covered_until_, last_day})) {
      const std::optional<OrderedUnits> bridge = find_bridge(*short_day);
      OrderedUnits order = bridge ? *bridge : find_lasting_order(*short_day);
      if (order.units > kMaxReplicas - units_ordered_) return;
      // A delivery is known to be late today, unless it only looks so after orders that are themselves a forecast.
      order.to_sign = *short_day <= calendar_.horizon || order.arrives == calendar_.lead_days ||
                      (order.is_bridge() && order.arrives <= first_forecast_arrival_);
      covered_until_ = order.units > 0 ? *short_day : *short_day + 1;
      if (order.units > 0) place(order);
    }
  }

  /// The plan's rounding may ask for more than any day within the horizon needs. Those units are ordered for the day
  /// on which the fleet runs out, provided that it then lasts longer.
  void top_up_to_the_plan() {
    OrderedUnits order = size_lasting_order({calendar_.horizon, calendar_.horizon}, 0);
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
    if (!order.to_sign) first_forecast_arrival_ = std::min(first_forecast_arrival_, order.arrives);
    if (!order.is_bridge() && order.arrives == calendar_.lead_days) has_lasting_order_today_ = true;
  }

  Supply& supply_;
  OrderCalendar calendar_;
  Count covered_until_;  ///< no day before this one can or needs to be helped
  Count units_ordered_ = 0;
  Count first_forecast_arrival_ = kNever;
  bool has_lasting_order_today_ = false;
};

}  // namespace

void place_orders(Supply& supply, const OrderCalendar& calendar) {
  assert(calendar.horizon >= calendar.lead_days);
  OrderSearch(supply, calendar).run();
}

}  // namespace capplan
