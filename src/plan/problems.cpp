#include <fmt/format.h>

#include "capplan/core/metrics.h"
#include "capplan/core/show.h"
#include "capplan/plan/resolved.h"
#include "capplan/stages/evaluate.h"
#include "capplan/stages/gpus.h"

namespace capplan {
namespace {

/// The checks that need more than one key.
class Checker {
 public:
  Checker(const Settings& settings, const Inputs& inputs, const Place& whole, const std::set<std::string>& unsure)
      : settings_(settings), in_(inputs), whole_(whole), unsure_(unsure) {}

  /// `with_objections` adds the rules against what can be evaluated and is probably a mistake.
  Diagnostics check(bool with_objections) {
    const bool has_peak = check_peak_is_stated();
    if (has_peak && with_objections) object_to_peak_below_mean();
    check_classes();
    check_capacity();
    if (with_objections) object_to_unknown_gpu();
    check_parallelism();
    if (with_objections) object_to_factors();
    check_dated();
    if (with_objections) {
      object_to_early_review();
      object_to_currency_signs();
    }
    check_labels();
    if (found_.empty() && unsure_.empty()) check_size();
    return std::move(found_);
  }

 private:
  /// The place of the first of `keys`, or of any key below it, that was written somewhere.
  [[nodiscard]] Place place_of(const Strings& keys) const {
    for (const std::string& key : keys) {
      for (auto entry = settings_.lower_bound(key); entry != settings_.end() && entry->first.starts_with(key);
           ++entry) {
        if (is_under(entry->first, key) && !entry->second.from.place.file.empty()) return entry->second.from.place;
      }
    }
    return whole_;
  }

  void wrong(const std::string& key, std::string message, std::string fix, const std::string& near = "") {
    found_.push_back({place_of({key, near.empty() ? key : near}), key, std::move(message), std::move(fix)});
  }

  void missing(const std::string& key, std::string message, std::string fix, const std::string& near = "") {
    if (!unsure_.contains(split(key, '.')[0])) wrong(key, std::move(message), std::move(fix), near);
  }

  /// A peak from one layer over a mean from another is a what-if, and no contradiction.
  [[nodiscard]] bool typed_together(const std::string& a, const std::string& b) const {
    const Setting* first = find_setting(settings_, a);
    const Setting* second = find_setting(settings_, b);
    return first != nullptr && second != nullptr && first->from.tier != kNoTier &&
           first->from.tier == second->from.tier && !first->from_evidence() && !second->from_evidence();
  }

  bool check_peak_is_stated() {
    const Traffic& traffic = in_.traffic;
    const Demand demand = demand_of(traffic);
    if (!traffic.peak_rps && !traffic.peak_ratio && !traffic.peak_hour_share) {
      missing("traffic.peak_rps"_key, "the plan needs a peak",
              "state traffic.peak_rps; or mean_rps with peak_ratio; or requests_per_day with peak_hour_share; "
              "or read logs with traffic.from");
      return false;
    }
    if (!traffic.peak_rps && !demand.mean_rps) {
      missing("traffic.mean_rps"_key, "the peak is stated against the mean, which is missing",
              "add traffic.mean_rps or traffic.requests_per_day",
              traffic.peak_ratio ? "traffic.peak_ratio"_key : "traffic.peak_hour_share"_key);
      return false;
    }
    return true;
  }

  void object_to_peak_below_mean() {
    const Traffic& traffic = in_.traffic;
    const Demand demand = demand_of(traffic);
    const std::string peak = traffic.peak_rps ? "traffic.peak_rps"_key : "traffic.peak_hour_share"_key;
    if (demand.mean_rps && exceeds(*demand.mean_rps, demand.peak_rps) &&
        typed_together(peak, traffic.mean_rps ? "traffic.mean_rps"_key : "traffic.requests_per_day"_key)) {
      wrong(peak,
            fmt::format("the peak of {} requests/s is below the mean of {}", show::number(demand.peak_rps),
                        show::number(demand.mean_rps)),
            traffic.peak_rps ? "check whether the two are swapped, or in different units"
                             : "the busiest of 24 hours has at least 4.17% of the day");
    }
  }

  void check_classes() {
    double shares = 0;
    int without_share = 0;
    for (const auto& [name, one] : in_.traffic.classes) {
      const std::string key = "traffic.classes."_key + name;
      shares += one.share.value_or(0);
      if (!one.share && ++without_share > 1)
        missing(key + ".share", "only one class may omit its share", "give this one a share", key);
      if (!one.mix.prompt) missing(key + ".mean_prompt_tokens", "a class needs both mean lengths", "add it", key);
      if (!one.mix.output) missing(key + ".mean_output_tokens", "a class needs both mean lengths", "add it", key);
    }
    if (!in_.traffic.classes.empty() && (shares > 1.001 || (without_share == 0 && shares < 0.999))) {
      missing("traffic.classes"_key, fmt::format("the shares add up to {}", show::percent(shares)),
              "make them 100%, or let one class omit its share and take the rest");
    }
  }

  void check_capacity() {
    const Measurement& capacity = in_.capacity;
    if (!capacity.rps && !capacity.output_tps && !capacity.prompt_tps && !settings_.contains("capacity.from"_key)) {
      missing("capacity.rps"_key, "the plan needs the measured capacity of one replica",
              "run `capplan measure PLAN --url URL -o capacity.json`, and name that file or other benchmark results in "
              "capacity.from; or state capacity.rps");
    }
    const Mix traffic = demand_of(in_.traffic).mix;
    const Mix measured = measured_mix(capacity, traffic);
    for (const auto& [length, word] : {std::pair(&Mix::prompt, "prompt"), std::pair(&Mix::output, "output")}) {
      const std::string key = fmt::format("capacity.measured_with.mean_{}_tokens", word);
      const Maybe tps = length == &Mix::prompt ? capacity.prompt_tps : capacity.output_tps;
      if (tps && !(measured.*length > 0.0) && !unsure_.contains("traffic")) {
        missing(key, fmt::format("capacity in {} tokens needs their mean number in a request, above 0", word),
                "add it, or state capacity.rps", fmt::format("capacity.{}_tps", word));
      }
      const bool elsewhere = std::ranges::any_of(
          capacity.other_mixes, [member = length](const auto& other) { return other.second.mix.*member > 0.0; });
      const bool matters = length == &Mix::prompt ? capacity.reads_prompts() : capacity.writes_answers();
      if (measured.*length == 0.0 && matters && (traffic.*length > 0.0 || elsewhere)) {
        wrong(key, fmt::format("a benchmark without {0} tokens says nothing about traffic that has {0} tokens", word),
              "benchmark a mix like the traffic's");
      }
    }
    for (const auto& [name, other] : capacity.other_mixes) {
      const std::string key = "capacity.other_mixes."_key + name;
      if (!other.rps && !settings_.contains(key + ".from"))
        missing(key + ".rps", "another mix needs its measured rate", "add rps or from", key);
      if (!other.mix.prompt && !other.mix.output && !other.mix.cache_hit)
        missing(key, "another mix needs its lengths", "add mean_prompt_tokens and mean_output_tokens");
    }
  }

  void object_to_unknown_gpu() {
    if (!in_.replica.gpu.empty() && !in_.replica.gpu_memory && !unsure_.contains("replica")) {
      Strings names;
      for (const Gpu& gpu : gpu_catalogue()) names.emplace_back(gpu.name);
      wrong("replica.gpu"_key, fmt::format("\"{}\" is not in the catalogue", in_.replica.gpu),
            fmt::format("add replica.gpu_memory, or use one of {}", listed(names, "or")));
    }
  }

  void check_parallelism() {
    if (const std::string problem = parallelism_problem(in_.model, in_.replica); !problem.empty()) {
      missing("replica.gpus"_key, problem, "choose another number of GPUs, or change replica.pipeline_parallel",
              "replica");
    }
  }

  void object_to_factors() {
    const Factors& factors = in_.factors;
    if (factors.zones > 1
            ? factors.zones_lost >= factors.zones
            : factors.zones_lost > 1 && !unsure_.contains("factors") && !is_stated(settings_, "factors.zones"_key)) {
      wrong("factors.zones_lost"_key,
            fmt::format("losing {} of {} leaves none", factors.zones_lost, show::plural(factors.zones, "zone")),
            "keep it below factors.zones");
    }
    if (factors.monthly_growth != 0 && !factors.horizon_months) {
      missing("factors.horizon_months"_key, "growth needs a horizon",
              "add the months that this order has to last: its lead time and the wait for the next one",
              "factors.monthly_growth"_key);
    }
    if (in_.autoscaling.scale_in_at >= in_.autoscaling.scale_out_at &&
        is_stated(settings_, "autoscaling.scale_in_at"_key)) {
      wrong("autoscaling.scale_in_at"_key, "it is not below autoscaling.scale_out_at, so the fleet would flap",
            "lower it");
    }
  }

  void check_dated() {
    const auto need = [&](const std::string& section, std::initializer_list<const char*> keys) {
      for (const char* key : keys) {
        if (!settings_.contains(section + "." + key)) missing(section + "." + key, "it is missing", "add it", section);
      }
      if (!in_.as_of) missing("as_of"_key, "dated entries need the plan's own date", "add as_of: YYYY-MM-DD", section);
    };
    for (const auto& [name, event] : in_.events) need("events."_key + name, {"date", "scale"});
    for (const auto& [name, order] : in_.fleet.on_order) need("fleet.on_order."_key + name, {"replicas", "arrives"});
    if (in_.events.size() + in_.fleet.on_order.size() > 100)
      wrong(in_.events.empty() ? "fleet.on_order"_key : "events", "more than 100 events and orders", "merge some");
  }

  void object_to_early_review() {
    if (const MaybeDate review = Date::parse(text_of(settings_, "review"));
        review && review < in_.as_of && typed_together("review", "as_of"_key)) {
      wrong("review", "it is before as_of", "move it, or remove it to review in a month");
    }
  }

  void object_to_currency_signs() {
    const std::string& currency = in_.cost.currency;
    for (const auto& [key, setting] : settings_) {
      const std::string meant = setting.sign == "€" ? "EUR" : setting.sign == "£" ? "GBP" : "USD";
      const bool agrees = setting.sign.empty() || currency == meant || (setting.sign == "$" && currency.ends_with('D'));
      if (!agrees && !unsure_.contains("cost")) {
        wrong(key, fmt::format("the amount is in {} and the plan's currency is {}", setting.sign, currency),
              fmt::format("set cost.currency to {}, or convert the amount", meant));
      }
    }
  }

  void check_labels() {
    for (const std::string section : {"monitoring.labels"_key, "monitoring.gpu_labels"_key}) {
      for (const auto& [label, values] : map_of(settings_, section)) {
        if (!is_label_name(label))
          wrong(fmt::format("{}.{}", section, label), "a Prometheus label has letters, digits and _", "correct it");
      }
    }
  }

  void check_size() {
    if (!evaluate(in_).too_large) return;
    wrong("traffic.peak_rps"_key, "this demand needs more than ten million replicas, the limit of a pool",
          "check the units of the peak, of capacity.rps and of the growth", "traffic");
  }

  const Settings& settings_;
  const Inputs& in_;
  const Place& whole_;
  const std::set<std::string>& unsure_;
  Diagnostics found_;
};

}  // namespace

Diagnostics problems_of(const Settings& settings, const Inputs& inputs, const Place& whole,
                        const std::set<std::string>& unsure) {
  return Checker(settings, inputs, whole, unsure).check(true);
}

Diagnostics obstacles_of(const Settings& settings, const Inputs& inputs) {
  return Checker(settings, inputs, {}, {}).check(false);
}

}  // namespace capplan
