#include "fleet/orders/order_search.h"

#include <algorithm>
#include <cassert>

namespace capplan {
namespace {

/// An order that follows the plan's own lasts at least this many days, so that growth is not bought day by day.
constexpr Count kShortestCover = 31;

/// Walks through the days, and orders for each shortage that it meets.
class OrderSearch {
 public:
  OrderSearch(Supply& supply, const OrderCalendar& calendar)
      : supply_(supply), calendar_(calendar), first_open_day_(calendar.lead_days) {}

  void run() {
    cover_shortages_through(calendar_.horizon);
    top_up_to_the_plan();
    cover_shortages_through(calendar_.last_day);
  }

 private:
  void cover_shortages_through(Count last_day) {
    while (const std::optional<Count> short_day = supply_.first_short_day({first_open_day_, last_day})) {
      std::optional<OrderedUnits> order = find_bridge(*short_day);
      if (!order) order = find_lasting_order(*short_day);
      if (!is_within_limit(*order)) return;

      if (order->units <= 0) {
        first_open_day_ = *short_day + 1;  // no order helps this day
        continue;
      }

      // The same day is looked at again, because a bridge may cover only a part of its shortage.
      first_open_day_ = *short_day;
      order->to_sign = is_to_sign(*order, *short_day);
      place(*order);
    }
  }

  /// The plan's rounding may ask for more than any day within the horizon needs. Those units are ordered for the day
  /// on which the fleet runs out, provided that it then lasts longer.
  void top_up_to_the_plan() {
    OrderedUnits order = size_lasting_order({calendar_.horizon, calendar_.horizon}, 0);
    if (order.units == 0 || !is_within_limit(order)) return;

    order.arrives = calendar_.lead_days;
    if (const std::optional<Count> short_day = supply_.first_short_day({calendar_.horizon + 1, kTenYears})) {
      order.sized_for = {*short_day, *short_day};
      if (supply_.units_lacking(order.sized_for) > order.units) return;
      order.arrives = arrival_for(*short_day);
    }
    place(order);
  }

  /// Returns a bridge if a delivery ends the shortage, and otherwise nothing. Where several deliveries each end a part
  /// of it, the bridge is for the part that lasts longest, and the rest is still short afterwards.
  [[nodiscard]] std::optional<OrderedUnits> find_bridge(Count short_day) const {
    Count last_part_starts = short_day;
    for (const Count delivery : deliveries_to_wait_for(short_day)) {
      if (supply_.first_short_day({delivery, delivery})) {
        last_part_starts = delivery;
        continue;
      }

      const Days last_part{last_part_starts, delivery - 1};
      const OrderedUnits bridge{.units = supply_.units_lacking(last_part),
                                .arrives = arrival_for(short_day),
                                .ends = delivery,
                                .sized_for = last_part};
      return without_renewals(bridge, short_day, 0);
    }
    return std::nullopt;
  }

  /// Within the horizon, the order is today's plan. A later one is what the plan would ask for when it is placed.
  [[nodiscard]] OrderedUnits find_lasting_order(Count short_day) const {
    const Count arrives = arrival_for(short_day);
    Count placed = 0;
    Count lasts_through = calendar_.horizon;
    if (short_day > calendar_.horizon) {
      placed = arrives - calendar_.lead_days;
      lasts_through = std::max(placed + calendar_.horizon, arrives + kShortestCover);
    }

    OrderedUnits order = size_lasting_order({short_day, lasts_through}, placed);
    order.arrives = arrives;
    return without_renewals(order, short_day, kShortestCover);
  }

  /// Buys for `days`, but nothing that a later delivery makes unnecessary.
  [[nodiscard]] OrderedUnits size_lasting_order(Days days, Count placed) const {
    OrderedUnits smallest{.units = supply_.units_to_buy(days, placed), .sized_for = days};
    for (const Count delivery : deliveries_to_wait_for(days.first)) {
      const Days afterwards{delivery, std::max(delivery, days.last)};
      const Count units = supply_.units_to_buy(afterwards, placed);
      if (units < smallest.units) smallest = {.units = units, .sized_for = afterwards};
    }
    return smallest;
  }

  /// Leaves out of an order what only the end of a holding makes necessary, where that end is more than `grace_days`
  /// away. That part then gets an order of its own, and is not paid for beside the holding.
  [[nodiscard]] OrderedUnits without_renewals(OrderedUnits order, Count short_day, Count grace_days) const {
    const Count end = supply_.next_end_after(short_day + grace_days);
    if (end > order.sized_for.last) return order;

    const Days before_the_end{short_day, end - 1};
    const Count units = supply_.units_lacking(before_the_end);
    if (units < order.units) {
      order.units = units;
      order.sized_for = before_the_end;
    }
    return order;
  }

  /// Returns the day before the shortage, or else the earliest day on which an order can arrive.
  [[nodiscard]] Count arrival_for(Count short_day) const {
    // The order after the plan's own is due tomorrow at the earliest, so that today's has the size that the plan
    // states.
    Count earliest = calendar_.lead_days;
    if (short_day > calendar_.horizon && has_lasting_order_today_) ++earliest;
    return std::max(short_day - 1, earliest);
  }

  /// A delivery that comes later than an order placed on the last day would is too far off to wait for.
  [[nodiscard]] std::set<Count> deliveries_to_wait_for(Count day) const {
    const Count latest = std::max(calendar_.horizon, calendar_.last_day + calendar_.lead_days);
    std::set<Count> days = supply_.deliveries_after(day);
    days.erase(days.upper_bound(latest), days.end());
    return days;
  }

  [[nodiscard]] bool is_to_sign(const OrderedUnits& order, Count short_day) const {
    const bool is_due_today = order.arrives == calendar_.lead_days;
    if (short_day <= calendar_.horizon || is_due_today) return true;

    // A delivery is known to be late today, unless it only looks so after orders that are themselves a forecast.
    return order.is_bridge() && order.arrives <= first_forecast_arrival_;
  }

  [[nodiscard]] bool is_within_limit(const OrderedUnits& order) const {
    return order.units <= kMaxReplicas - units_ordered_;
  }

  void place(const OrderedUnits& order) {
    supply_.add(order);
    units_ordered_ += order.units;
    if (!order.to_sign) first_forecast_arrival_ = std::min(first_forecast_arrival_, order.arrives);
    if (!order.is_bridge() && order.arrives == calendar_.lead_days) has_lasting_order_today_ = true;
  }

  Supply& supply_;
  OrderCalendar calendar_;
  Count first_open_day_;  ///< every earlier day is covered, or cannot be helped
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
