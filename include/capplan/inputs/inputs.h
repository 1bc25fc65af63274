#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>

#include "capplan/catalog/keys.h"
#include "capplan/model/dtype.h"
#include "capplan/model/replica.h"
#include "capplan/requests/slo.h"
#include "capplan/util/date.h"

namespace capplan {

template <typename T>
using Named = std::map<std::string, T>;

/// One kind of request. At most one class has no share, and takes the rest.
struct TrafficClass {
  Maybe share;
  Mix mix;
};

/// One window of a log against the log as a whole, so that it follows when the peak or the lengths are varied.
struct RelativeWindow {
  double requests = 1;  ///< as a share of the peak
  double prompt = 1;    ///< its mean uncached prompt, as a multiple of the log's
  double output = 1;    ///< its mean answer, likewise

  /// The lengths of the window, where those of the whole log are `mean`.
  [[nodiscard]] Mix mix(const Mix& mean) const {
    return {times(mean.prompt, prompt), times(mean.output, output), mean.cache_hit};
  }
  bool operator==(const RelativeWindow&) const = default;
};
/// The window with the most requests comes first.
using RelativeWindows = std::vector<RelativeWindow>;

/// Demand as the plan states it, in any of its ways. `demand_of` turns it into one peak, mean and mix.
struct Traffic {
  Maybe peak_rps;
  bool peak_is_coarse = false;  ///< peak_rps is the busiest step of a coarse series, so `burst` applies to it
  Maybe mean_rps;
  Maybe peak_ratio;
  Maybe requests_per_day;
  Maybe daily_users;
  Maybe requests_per_user;
  Maybe peak_hour_share;
  double burst = 1;
  double scale = 1;
  Mix mix;
  Maybe median_prompt;
  Maybe median_output;
  Maybe mean_output_times_context;  ///< from per-request lengths
  Named<TrafficClass> classes;
  double window = 300;
  RelativeWindows windows;  ///< those of the log that may need the most replicas; none without a log
};

/// Whether a rate met the SLO, or is raw throughput that still needs room for queueing.
enum class Basis { kSlo, kThroughput };
enum class Phase { kBoth, kPrefill, kDecode };

/// The same replica's rate on other lengths.
struct OtherMix {
  Maybe rps;
  Mix mix;
  bool operator==(const OtherMix&) const = default;
};

/// What one replica was seen to serve, and on which traffic. One of the three rates is given.
struct Measurement {
  Maybe rps;
  Maybe output_tps;
  Maybe prompt_tps;
  Basis basis = Basis::kSlo;
  Phase phase = Phase::kBoth;
  bool allow_closed_loop = false;
  Maybe peak_throughput_rps;
  Maybe mean_ttft;
  Maybe mean_tpot;
  Mix measured_with;
  Mix assumed_mix;  ///< stands in for what `measured_with` leaves out, once the traffic is varied
  Maybe prefill_share;
  Named<OtherMix> other_mixes;
  RelativeWindows windows;  ///< those that `capplan measure` replayed, and that the rate therefore allows for
  bool operator==(const Measurement&) const = default;

  // What a pool does. Where prefill and decode are served apart, each does one of the two.
  [[nodiscard]] bool reads_prompts() const { return phase != Phase::kDecode; }
  [[nodiscard]] bool writes_answers() const { return phase != Phase::kPrefill; }
};

/// N+k, or 2N.
struct Redundancy {
  Count spares = 0;
  bool doubled = false;
};

enum class Rounding { kEachStep, kOnce };

/// The failure to survive and the margins to add. Each is applied once, in `sizing_of`.
struct Factors {
  Count zones = 1;
  Count zones_lost = 1;
  Redundancy redundancy;
  double forecast_error = 0;
  double monthly_growth = 0;
  Maybe horizon_months;
  Maybe target_utilization;
  double kv_overhead = 0;
  double max_wait_probability = 0.2;
  Rounding rounding = Rounding::kEachStep;

  [[nodiscard]] Count lost() const { return std::min(zones_lost, zones - 1); }
  [[nodiscard]] bool has_failure_case() const { return lost() > 0 || redundancy.spares > 0 || redundancy.doubled; }
};

struct Inputs;
struct Prices;

/// Replicas that the pool holds: those of `fleet.in_service`, or an entry of `fleet.on_order` or `fleet.holdings`.
struct Contract {
  Count replicas = 0;
  MaybeDate starts;
  MaybeDate ends;
  /// The pool's model, replica, capacity and price with the holding's own keys laid over them. It counts only for
  /// what the two flags say, so that the rest follows the pool when that is varied.
  std::shared_ptr<const Inputs> overlay;
  bool has_own_kind = false;
  bool has_own_price = false;

  [[nodiscard]] bool has_own_terms() const { return ends || has_own_kind || has_own_price; }
};

/// What the pool has today, and how it buys more.
struct Fleet {
  Maybe lead_time;
  Count min_replicas = 0;
  Count gpus_per_node = 0;   ///< 0: GPUs are bought singly
  Named<Contract> holdings;  ///< by the key that states each, such as "fleet.on_order.spring"
  /// In an offer for the next GPUs: the plan under which the held ones were bought.
  std::shared_ptr<const Inputs> bought_as;

  /// In a what-if: the prices of the plan, which is what the holdings without a price of their own go on costing.
  std::shared_ptr<const Prices> held_prices;

  [[nodiscard]] bool holds_any() const;
  /// Whether a holding ends, or has a kind or a price of its own. Otherwise the fleet is only a count of replicas.
  [[nodiscard]] bool has_own_terms() const;
};

/// What reports call the holding with this key: "spring" for "fleet.on_order.spring".
std::string holding_name(const std::string& key);

/// A cost beside the GPUs. One of the three is given.
struct Extra {
  double per_month = 0;
  double per_gpu_hour = 0;
  double share = 0;
};

/// GPUs that are bought and not rented.
struct Ownership {
  Maybe per_gpu;
  double life_months = 1;
  double kw_per_gpu = 0;
  double per_kwh = 0;
  [[nodiscard]] Maybe depreciation_per_hour() const { return over(per_gpu, life_months * kHoursPerMonth); }
};

/// A hosted API's prices for a million tokens.
struct ApiPrice {
  Maybe prompt;
  Maybe cached;
  Maybe output;
};

struct Prices {
  Maybe gpu_hour;
  Ownership purchase;
  std::string currency = "USD";
  Maybe good_rps;
  double quality = 1;
  Named<Extra> extras;
  Maybe term_months;
  Maybe max_per_month;
  Maybe max_per_1k_good_requests;
  Maybe on_demand_gpu_hour;
  Maybe spot_gpu_hour;
  Count budget_months = 12;
  Named<ApiPrice> apis;

  /// What one GPU costs for an hour, rented or bought.
  [[nodiscard]] Maybe hourly() const {
    return either(gpu_hour, plus(purchase.depreciation_per_hour(), purchase.kw_per_gpu * purchase.per_kwh));
  }
};

enum class Signal { kArrivals, kCompleted };

struct Autoscaling {
  double cold_start = 600;
  double metric_lag = 60;
  double scale_out_at = 0.7;
  double scale_in_at = 0.4;
  double scale_in_after = 1800;
  Signal signal = Signal::kArrivals;
};

/// From `date` on, demand is multiplied by `scale`.
struct Event {
  MaybeDate date;
  double scale = 1;
};

/// The load of two pools at one moment, each as a share of its own peak.
struct JointLoad {
  double own = 1;
  double other = 1;
  bool operator==(const JointLoad&) const = default;
};

/// Demand that arrives when another pool is lost.
struct Inflow {
  std::string pool;
  double share = 1;
  std::shared_ptr<const Inputs> from;  ///< see `as_sender`
  /// The moments at which the sum can be highest, however the two grow. Without logs, both peak at once.
  std::vector<JointLoad> moments = {JointLoad()};
};

/// Everything that decides one pool's result, in base units. The plan's field table says which key fills what.
struct Inputs {
  MaybeDate as_of;
  Slo slo;
  Traffic traffic;
  Model model;
  Replica replica;
  Measurement capacity;
  Factors factors;
  Fleet fleet;
  Prices cost;
  Autoscaling autoscaling;
  Named<Event> events;
  std::vector<Inflow> inflows;
};

/// Only the demand and its forecast, for `Inflow::from`.
std::shared_ptr<Inputs> as_sender(const Inputs& pool);
/// Whether the two run the same model on the same replica, with the same measurement.
bool same_kind(const Inputs& a, const Inputs& b);
/// The pool's traffic on the model, replica and measurement of `kind`. It has no fleet, prices or inflows.
Inputs served_by(const Inputs& pool, const Inputs& kind);

}  // namespace capplan
