// The order algorithm alone, on a supply that is only a count of units for each day.
#include "fleet/orders/order_search.h"

#include "capplan/sizing/replicas.h"
#include "support.h"

namespace capplan::test {
namespace {

/// Units, the day that they arrive, the day that they end, and whether they are to be signed.
using Placed = std::vector<std::tuple<Count, Count, Count, bool>>;

class CountedSupply : public Supply {
 public:
  /// Each entry of `needed` holds from its day until the next entry's. A lasting order tops up to `planned`.
  CountedSupply(std::map<Count, Count> needed, std::vector<OrderedUnits> held, Count planned = 0)
      : needed_(std::move(needed)), lots_(std::move(held)), holdings_(lots_.size()), planned_(planned) {}

  [[nodiscard]] std::optional<Count> first_short_day(Days days) const override {
    for (Count day = days.first; day <= days.last; ++day) {
      if (lacking_on(day) > 0) return day;
    }
    return std::nullopt;
  }

  [[nodiscard]] Count units_lacking(Days days) const override {
    Count most = 0;
    for (Count day = days.first; day <= days.last; ++day) most = std::max(most, lacking_on(day));
    return most;
  }

  [[nodiscard]] Count units_to_buy(Days days, Count /*placed*/) const override {
    return std::max(units_lacking(days), planned_ - units_on(days.last));
  }

  [[nodiscard]] std::set<Count> deliveries_after(Count day) const override {
    std::set<Count> days;
    for (size_t i = 0; i < holdings_; ++i) {
      if (lots_[i].arrives > day) days.insert(lots_[i].arrives);
    }
    return days;
  }

  [[nodiscard]] Count next_end_after(Count day) const override {
    Count next = kNever;
    for (size_t i = 0; i < holdings_; ++i) next = std::min(next, lots_[i].ends > day ? lots_[i].ends : kNever);
    return next;
  }

  void add(const OrderedUnits& order) override { lots_.push_back(order); }

  /// Orders take 10 days to arrive, and the horizon is day 100.
  Placed orders() {
    place_orders(*this, {.lead_days = 10, .horizon = 100, .last_day = 365});
    Placed placed;
    for (size_t i = holdings_; i < lots_.size(); ++i)
      placed.emplace_back(lots_[i].units, lots_[i].arrives, lots_[i].ends, lots_[i].to_sign);
    return placed;
  }

 private:
  [[nodiscard]] Count units_on(Count day) const {
    Count units = 0;
    for (const OrderedUnits& lot : lots_) units += lot.arrives <= day && day < lot.ends ? lot.units : 0;
    return units;
  }

  [[nodiscard]] Count lacking_on(Count day) const {
    return std::prev(needed_.upper_bound(day))->second - units_on(day);
  }

  std::map<Count, Count> needed_;
  std::vector<OrderedUnits> lots_;
  size_t holdings_;
  Count planned_;
};

}  // namespace

TEST_CASE("an order arrives on the last day that the fleet can do without it, and covers the horizon") {
  CHECK(CountedSupply({{0, 5}}, {}).orders() == Placed{{5, 10, kNever, true}});
  CHECK(CountedSupply({{0, 5}}, {{5}}).orders().empty());
  CHECK(CountedSupply({{0, 5}, {40, 6}, {90, 8}, {200, 9}}, {{5}}).orders() ==
        Placed{{3, 39, kNever, true}, {1, 199, kNever, false}});
}

TEST_CASE("a shortage that a delivery ends is a bridge, and only the rest is a lasting order") {
  CHECK(CountedSupply({{0, 10}}, {{10, 0, 60}, {9, 67}}).orders() == Placed{{1, 59, kNever, true}, {9, 59, 67, true}});
  // Two deliveries each end a part of the shortage.
  CHECK(CountedSupply({{0, 10}}, {{4}, {2, 50}, {4, 200}}).orders() == Placed{{4, 10, 200, true}, {2, 10, 50, true}});
  // Nothing is rented for the months between two gaps.
  CHECK(CountedSupply({{0, 3}}, {{3, 0, 30}, {3, 35, 200}, {3, 210}}).orders() ==
        Placed{{3, 29, 35, true}, {3, 199, 210, true}});
}

TEST_CASE("what replaces a contract is not bought or rented while the contract still runs") {
  CHECK(CountedSupply({{0, 10}}, {{9, 0, 90}}).orders() == Placed{{1, 10, kNever, true}, {9, 89, kNever, true}});
  CHECK(CountedSupply({{0, 10}}, {{9, 0, 150}, {10, 157}}).orders() == Placed{{1, 10, 157, true}, {9, 149, 157, true}});
  // A contract that ends within a month is not worth a second order.
  CHECK(CountedSupply({{0, 10}}, {{9, 0, 30}}).orders() == Placed{{10, 10, kNever, true}});
}

TEST_CASE("a small delivery does not make a lasting order past the horizon one to sign") {
  CHECK(CountedSupply({{0, 10}}, {{10, 0, 300}, {1, 307}}).orders() ==
        Placed{{9, 299, kNever, false}, {1, 299, 307, true}});
}

TEST_CASE("a shortage that is over before an order could arrive gets none") {
  CHECK(CountedSupply({{0, 5}}, {{2}, {3, 8}}).orders().empty());
}

TEST_CASE("a fleet is topped up to the plan, unless it would then run out on the same day") {
  CHECK(CountedSupply({{0, 5}}, {{5}}, 7).orders() == Placed{{2, 10, kNever, true}});
  CHECK(CountedSupply({{0, 5}, {150, 7}}, {{5}}, 7).orders() == Placed{{2, 149, kNever, true}});
  CHECK(CountedSupply({{0, 5}, {150, 12}}, {{5}}, 7).orders() == Placed{{7, 149, kNever, false}});
}

TEST_CASE("replicas fill their nodes up to the first that would need another") {
  for (const Count zones : {1, 2, 3}) {
    for (const Count gpus : {1, 2, 3, 8, 16}) {
      for (Count replicas = 0; replicas < 60; ++replicas) {
        const Count filled = replicas_that_fill(replicas, gpus, 8, zones);
        CHECK(gpus_for(filled, gpus, 8, zones) == gpus_for(replicas, gpus, 8, zones));
        CHECK(gpus_for(filled + 1, gpus, 8, zones) > gpus_for(replicas, gpus, 8, zones));
      }
    }
  }
}

}  // namespace capplan::test
