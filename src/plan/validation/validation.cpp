#include <fmt/format.h>

#include "capplan/fleet/evaluate.h"
#include "capplan/model/gpus.h"
#include "capplan/plan/resolved.h"
#include "capplan/prometheus/metrics.h"
#include "capplan/util/show.h"
#include "capplan/util/units.h"

namespace capplan {
namespace {

constexpr size_t kMostHoldings = 100;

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
    check_prices();
    check_holdings();
    if (with_objections) {
      object_to_acceptances();
      object_to_early_review();
      object_to_currency_signs();
    }
    check_labels();
    if (found_.empty() && unsure_.size() == unsure_.count(kTheOverlays)) check_size();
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
    if (traffic.daily_users && !traffic.requests_per_user) {
      missing("traffic.requests_per_user"_key, "daily users are demand only with the requests that each sends in a day",
              "add it", "traffic.daily_users"_key);
      return false;
    }
    if (unsure_.contains(kThePeak)) return false;
    if (!traffic.peak_rps && !traffic.peak_ratio && !traffic.peak_hour_share) {
      const std::string advice = demand.mean_rps ? fmt::format(". {}", kUsualPeakShares) : "";
      missing("traffic.peak_rps"_key, "the plan needs a peak",
              "state traffic.peak_rps; or mean_rps with peak_ratio; or requests_per_day with peak_hour_share; "
              "or read logs with traffic.from" +
                  advice);
      return false;
    }
    if (!traffic.peak_rps && !demand.mean_rps) {
      missing("traffic.mean_rps"_key, "the peak is stated against the mean, which is missing",
              "add traffic.mean_rps, traffic.requests_per_day or traffic.daily_users",
              traffic.peak_ratio ? "traffic.peak_ratio"_key : "traffic.peak_hour_share"_key);
      return false;
    }
    return true;
  }

  void object_to_peak_below_mean() {
    const Traffic& traffic = in_.traffic;
    const Demand demand = demand_of(traffic);
    const std::string peak = traffic.peak_rps ? "traffic.peak_rps"_key : "traffic.peak_hour_share"_key;
    const auto typed_beside = [&](const char* mean) { return typed_together(peak, mean); };
    if (demand.mean_rps && exceeds(*demand.mean_rps, demand.peak_rps) && std::ranges::any_of(kMeanKeys, typed_beside)) {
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
      for (const Gpu* gpu : gpus_named(in_.replica.gpu)) names.emplace_back(gpu->name);
      if (!names.empty()) {
        return wrong("replica.gpu"_key, fmt::format("\"{}\" is ambiguous in the catalogue", in_.replica.gpu),
                     fmt::format("write {}, or add replica.gpu_memory", listed(names, "or")));
      }
      for (const Gpu& gpu : gpu_catalogue()) names.emplace_back(gpu.name);
      wrong("replica.gpu"_key, fmt::format("\"{}\" is not in the catalogue", in_.replica.gpu),
            fmt::format("add replica.gpu_memory, or use one of {}", listed(names, "or")));
    }
  }

  void check_parallelism() {
    if (const std::string problem = parallelism_problem(in_.model, in_.replica); !problem.empty()) {
      missing("replica.gpus"_key, problem,
              "choose another number of GPUs, or change replica.pipeline_parallel or data_parallel", "replica");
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
    const Strings orders = holdings_under("fleet.on_order"_key);
    for (const std::string& key : orders) need(key, {"replicas", "arrives"});
    if (in_.events.size() + orders.size() > 100)
      wrong(in_.events.empty() ? "fleet.on_order"_key : "events", "more than 100 events and orders", "merge some");
  }

  [[nodiscard]] Strings holdings_under(std::string_view section) const {
    Strings keys;
    for (const auto& [key, contract] : in_.fleet.holdings) {
      if (is_under(key, section)) keys.push_back(key);
    }
    return keys;
  }

  void object_to_acceptances() {
    for (const auto& [code, unused] : map_of(settings_, "accept"_key)) {
      const FindingKind* kind = find_finding_kind(code);
      if (kind != nullptr && kind->withholds == Withholds::kUnlessAccepted) continue;
      Strings codes;
      for (const FindingKind& other : finding_kinds()) {
        if (other.withholds == Withholds::kUnlessAccepted) codes.emplace_back(other.name);
      }
      wrong("accept."_key + code, kind == nullptr ? "no finding has this code" : "this finding cannot be accepted",
            fmt::format("remove it; those that can be accepted are {}", listed(codes)));
    }
  }

  void check_prices() {
    const auto stated = [&](const std::string& key) { return settings_.contains(key); };
    const std::string purchase = "cost.purchase"_key;
    const bool has_kw = stated("cost.purchase.kw_per_gpu"_key);
    if (has_kw != stated("cost.purchase.per_kwh"_key)) {
      missing(has_kw ? "cost.purchase.per_kwh"_key : "cost.purchase.kw_per_gpu"_key,
              "the cost of power needs both kw_per_gpu and per_kwh", "add it", purchase);
    }
    const bool buys = has_kw || stated("cost.purchase.per_gpu"_key) || stated("cost.purchase.life_months"_key);
    for (const char* key : {"cost.purchase.per_gpu"_key, "cost.purchase.life_months"_key}) {
      if (buys && !stated(key)) missing(key, "a purchase needs both per_gpu and life_months", "add it", purchase);
    }
    for (const auto& [name, price] : in_.cost.apis) {
      const std::string key = "cost.api."_key + name;
      if (!price.prompt) missing(key + ".per_1m_prompt", "it is missing", "add it", key);
      if (!price.output && demand_of(in_.traffic).mix.output != 0.0)
        missing(key + ".per_1m_output", "it is missing", "add it", key);
    }
  }

  void check_holdings() {
    const Strings keys = holdings_under("fleet.holdings"_key);
    if (keys.size() > kMostHoldings)
      return wrong("fleet.holdings"_key, "more than 100 holdings in a pool", "merge those of one kind and price");
    for (const std::string& key : keys) {
      const Contract& contract = in_.fleet.holdings.at(key);
      if (!settings_.contains(key + ".replicas")) missing(key + ".replicas", "it is missing", "add it", key);
      if ((contract.starts || contract.ends) && !in_.as_of)
        missing("as_of"_key, "dated entries need the plan's own date", "add as_of: YYYY-MM-DD", key);
      if (contract.starts && contract.ends && contract.ends <= contract.starts) {
        wrong(key + ".ends", fmt::format("it is not after the holding starts, on {}", contract.starts->text()),
              "check the two dates; ends is the first day without these replicas");
      }
    }
    if (unsure_.contains("fleet") || unsure_.contains(kTheOverlays)) return;
    for (const auto& [key, own] : holding_layers(settings_)) check_overlay(key, own);
  }

  /// A holding's keys have to pass the checks of the pool's.
  void check_overlay(const std::string& holding, const Layer& own) {
    const std::string prefix = holding + ".";
    const Contract& contract = in_.fleet.holdings.at(holding);
    Inputs held = served_by(in_, *contract.overlay);
    held.cost.purchase = contract.overlay->cost.purchase;
    const Settings settings = holding_settings(settings_, own);
    const Place place = place_of({holding});
    Checker inner(settings, held, place, unsure_);
    const bool pool_is_sound = found_.empty();
    inner.check_capacity();
    inner.check_parallelism();
    inner.check_prices();
    inner.object_to_unknown_gpu();
    for (Diagnostic& problem : inner.found_) {
      problem.key.insert(0, prefix);
      if (pool_is_sound) found_.push_back(std::move(problem));
    }

    const auto is_capacity = [](const auto& entry) {
      return states_the_rate(entry.first) || entry.first == "capacity.from"_key;
    };
    const auto is_another = [&](const auto& entry) {
      return has_trait(entry.first, kOfTheDeployment) &&
             !same_value(&entry.second, find_setting(settings_, entry.first));
    };
    const auto other = std::ranges::find_if(own.settings, is_another);
    if (other != own.settings.end() && std::ranges::none_of(own.settings, is_capacity)) {
      wrong(prefix + other->first, "the holding is another deployment than the pool's, and has no capacity of its own",
            fmt::format("measure it, and give it capacity.rps or capacity.from; or if it is the pool's kind, state {} "
                        "for the pool",
                        other->first));
    } else if (ReplicaRate(in_, 1).by_erlang() && !same_kind(in_, *contract.overlay)) {
      wrong(holding, "kinds of replica do not mix under Erlang C, which takes all servers to be alike",
            "measure each kind at the SLO, state factors.target_utilization, or plan the holding as a pool of its own");
    }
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
      if (!is_sign_of(setting.sign, currency) && !unsure_.contains("cost")) {
        wrong(key, fmt::format("the amount is in {} and the plan's currency is {}", setting.sign, currency),
              fmt::format("set cost.currency to {}, or convert the amount", currency_of(setting.sign)));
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
    if (!evaluate_size(in_).too_large) return;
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
  return Checker(settings, inputs, {}, {kTheOverlays}).check(false);
}

}  // namespace capplan
