#include "capplan/plan/evidence/actuals.h"

#include <fmt/format.h>

#include "capplan/inputs/log_windows.h"
#include "capplan/io/text_stream.h"
#include "capplan/logs/profile/log_findings.h"
#include "capplan/plan/evidence/evidence_layers.h"
#include "capplan/plan/keys/values.h"
#include "capplan/sizing/demand.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

/// Whether one figure for the traffic is every pool's, as with prefill and decode.
bool pools_share_traffic(const ResolvedPlan& plan) {
  const auto peak = [](const ResolvedPool& pool) { return demand_of(pool.base.inputs.traffic).peak_rps; };
  return std::ranges::all_of(plan.pools, [&](const ResolvedPool& pool) { return peak(pool) == peak(plan.pools[0]); });
}

/// The paths of files that the pool could name in `traffic.from`, and get the same figures as with `reading`.
Strings paths_to_follow(const InputFiles& files, const ResolvedPool& pool, const Settings& reading) {
  const Settings& own = pool.base.settings;
  const Where where = map_of(own, "traffic.where"_key);
  if (log_options_of(reading) != log_options_of(own) || map_of(reading, "traffic.where"_key) != where) return {};
  Strings paths;
  for (const InputFile& file : files) {
    if (file.spool || (!where.empty() && is_saved_profile(file))) return {};
    paths.push_back(file.path);
  }
  return paths;
}

void add_profile(Observation& observation, const ResolvedPool& pool, const Profile& profile, Strings paths) {
  PoolActuals& actuals = observation.pools[pool.name];
  actuals.layer = layer_of(profile, {.value = Strings{listed_first(profile.files, 3)}});
  actuals.layer.settings.erase("traffic.window"_key);
  actuals.coarse = profile.coarse();
  actuals.log = {profile.span_seconds - profile.gap_seconds, profile.rejected / profile.requests,
                 relative_windows(profile), std::move(paths)};
  actuals.service = profile.service;
  actuals.findings = log_findings(profile, is_stated(pool.base.settings, "traffic.burst"_key));
  observation.date = std::max(observation.date, profile.last_day());
  observation.sources = profile.files;
}

/// Pools that read their logs alike read them together.
class LogActuals {
 public:
  LogActuals(const InputFiles& files, const Machine& machine) : files_(files), machine_(machine) {}

  void want(const ResolvedPool& pool, const Settings& settings) {
    LogOptions options = log_options_of(settings);
    options.by.clear();
    paths_[&pool] = paths_to_follow(files_, pool, settings);
    wanted_[options].emplace_back(
        &pool, LogFilter{.where = map_of(settings, "traffic.where"_key), .slo = pool.base.inputs.slo});
  }

  void read(std::vector<Observation>& into) const {
    std::map<MaybeDate, Observation> months;
    for (const auto& [options, pools] : wanted_) {
      auto parts = pools;
      LogReading reading = read_parts(options, parts);
      if (const auto monthly = by_month(pools, reading); !monthly.empty())
        reading = read_parts(options, parts = monthly);
      for (size_t i = 0; i < parts.size(); ++i) {
        const Count from = parts[i].second.from;
        const MaybeDate month = from == LogFilter().from ? std::nullopt : MaybeDate(Date::from_seconds(from));
        if (reading.profiles[i])
          add_profile(months[month], *parts[i].first, *reading.profiles[i], paths_.at(parts[i].first));
      }
    }
    if (months.empty())
      refuse(files_[0].path, "no request in it matches a pool's traffic.where, so there is nothing to check",
             "give the logs of this service");
    for (auto& [month, observation] : months) into.push_back(std::move(observation));
  }

 private:
  using Parts = std::vector<std::pair<const ResolvedPool*, LogFilter>>;

  [[nodiscard]] LogReading read_parts(const LogOptions& options, const Parts& parts) const {
    std::vector<LogFilter> filters;
    for (const auto& part : parts) filters.push_back(part.second);
    return read_logs(files_, options, filters, machine_);
  }

  /// Nothing for a log of one period. Otherwise its last twelve months; a few days at the end join the month before.
  static Parts by_month(const Parts& pools, const LogReading& reading) {
    MaybeDate first;
    MaybeDate last;
    for (const auto& profile : reading.profiles) {
      if (!profile || !profile->dated) continue;
      first = std::min(first.value_or(*profile->last_day()), Date::from_seconds(profile->first));
      last = std::max(last, profile->last_day());
    }
    Parts parts;
    if (!last || *last - *first <= 35) return parts;
    const Date final_month = (*last - 7).first_of_month();
    for (Date month = std::max(first->first_of_month(), final_month.months_on(-11)); month <= final_month;
         month = month.months_on(1)) {
      const Date end = month == final_month ? *last + 1 : month.months_on(1);
      for (const auto& [pool, filter] : pools)
        parts.emplace_back(pool, LogFilter{filter.where, month.seconds(), end.seconds(), filter.slo});
    }
    return parts;
  }

  const InputFiles& files_;
  const Machine& machine_;
  std::map<LogOptions, Parts> wanted_;
  std::map<const ResolvedPool*, Strings> paths_;
};

bool says_how_to_read(const std::string& key) {
  return !find_field(key)->is_numeric() || is_one_of(key, {"capplan", "traffic.max_bad_rows"_key});
}

void check_addressees(PlanFile& file, const ResolvedPlan& plan) {
  Strings names;
  for (const ResolvedPool& pool : plan.pools) names.push_back(pool.name);
  for (const Level& pool : file.top.pools) {
    if (std::ranges::count(names, pool.name) > 0) continue;
    file.errors.push_back(
        {pool.place, "pools." + pool.name, "the plan has no such pool", "its pools are " + listed_first(names, 10)});
  }
  for (const auto& [key, setting] : file.top.layer.settings) {
    const bool rate = key.ends_with("_rps") || std::ranges::count(kMeanKeys, key) > 0;
    if (names.size() > 1 && (is_under(key, "fleet") || (rate && !pools_share_traffic(plan)))) {
      file.errors.push_back({setting.from.place, key,
                             "the plan has several pools, so whose figure this is is ambiguous",
                             fmt::format("write it as pools.{}.{}", names[0], key)});
    }
  }
  refuse_if_any(file.errors);
}

void check_holdings_exist(const Settings& actuals, const ResolvedPool& pool) {
  for (const auto& [key, setting] : actuals) {
    if (!is_under(key, "fleet.holdings"_key) || pool.base.settings.contains(key)) continue;
    throw InputError(
        {{setting.from.place, key, "the plan has no such holding", "add it to the plan, with its kind and price"}});
  }
}

void read_evidence_files(const InputFiles& files, const std::vector<std::pair<const ResolvedPool*, Settings>>& readers,
                         const Machine& machine, std::vector<Observation>& into) {
  InputFiles logs;
  for (const InputFile& file : files) {
    if (!is_saved_profile(file)) {
      logs.push_back(file);
      continue;
    }
    const Profile profile = read_saved_profile(file);
    Observation& observation = into.emplace_back();
    for (const auto& [pool, settings] : readers)
      add_profile(observation, *pool, profile, paths_to_follow({file}, *pool, settings));
  }
  LogActuals actuals(logs, machine);
  for (const auto& [pool, settings] : readers) actuals.want(*pool, settings);
  if (!logs.empty()) actuals.read(into);
}

void read_actuals_file(const InputFile& source, const ResolvedPlan& plan, const Machine& machine,
                       std::vector<Observation>& into) {
  PlanFile file = read_plan_file(source, kInActuals);
  check_addressees(file, plan);
  Observation typed{Date::parse(text_of(file.top.layer.settings, "as_of"_key)), {source.name()}};
  if (plan.pools.size() > 1) {
    typed.total_spend = number_of(file.top.layer.settings, "actual.spend"_key);
    file.top.layer.settings.erase("actual.spend"_key);
  }
  bool any = typed.total_spend.has_value();
  for (const ResolvedPool& pool : plan.pools) {
    Layer own = file.top.layer;
    if (const Level* level = find_level(file.top.pools, pool.name)) apply_layer(own.settings, level->layer, 0);
    check_holdings_exist(own.settings, pool);
    if (const Setting* from = find_setting(own.settings, "traffic.from"_key)) {
      Settings reading = pool.base.settings;
      apply_layer(reading, own, 0);
      const InputFiles logs = Sources{file.folder, list_of(own.settings, "traffic.from"_key), from->from.place}.files();
      for (const InputFile& log : logs) typed.files_read.push_back(log.path);
      read_evidence_files(logs, {{&pool, reading}}, machine, into);
      if (typed.date) into.back().date = typed.date;
      if (!typed.date) typed.date = into.back().date;
      any = true;
    }
    std::erase_if(own.settings, [](const auto& entry) { return says_how_to_read(entry.first); });
    own.removed.clear();
    any = any || !own.settings.empty();
    if (!own.settings.empty()) typed.pools[pool.name].layer = std::move(own);
  }
  if (!any)
    refuse(source.path, "it holds no observed value, so there is nothing to check",
           "add what was observed, such as traffic.peak_rps or actual.attainment");
  into.push_back(std::move(typed));
}

/// Decided by the first key, so that a mistake further down is still explained as one in an actuals file.
bool is_actuals_file(const InputFile& file) {
  const std::string name = lower(file.name());
  if (name.ends_with(".yaml") || name.ends_with(".yml")) return true;
  for (const std::string& line : split(read_head(file), '\n')) {
    const size_t start = line.find_first_not_of(" \t\r{\"-");
    if (start == std::string::npos || line[start] == '#') continue;
    const std::string key = line.substr(start, line.find_first_of(".:\",;\t", start) - start);
    const bool ours = is_one_of(key, {"as_of"_key, "traffic", "fleet", "cost", "actual", "pools", "capplan", "name"});
    return (ours || has(line, ": ")) && !is_saved_profile(file) && !looks_like_log(file) && (ours || !has(line, ","));
  }
  return true;
}

void merge_into(Observation& period, Observation other) {
  period.date = std::max(period.date, other.date);
  period.total_spend = either(other.total_spend, period.total_spend);
  for (const std::string& source : other.sources) {
    if (std::ranges::count(period.sources, source) == 0) period.sources.push_back(source);
  }
  for (auto& [name, later] : other.pools) {
    PoolActuals& actuals = period.pools[name];
    Layer typed{actuals.layer.settings};
    std::erase_if(typed.settings, [](const auto& entry) { return entry.second.from_evidence(); });
    apply_layer(actuals.layer.settings, later.layer, 0);
    apply_layer(actuals.layer.settings, typed, 0);
    actuals.layer.removed.insert(actuals.layer.removed.end(), later.layer.removed.begin(), later.layer.removed.end());
    actuals.coarse = actuals.coarse || later.coarse;
    if (actuals.service.minutes.empty()) actuals.service = later.service;
    if (later.log) actuals.log = later.log;
    if (later.metrics) actuals.metrics = later.metrics;
    append(actuals.findings, later.findings);
  }
}

bool overlap(const Observation& a, const Observation& b) {
  return std::ranges::any_of(a.pools, [&](const auto& pool) {
    if (!b.pools.contains(pool.first)) return false;
    return std::ranges::any_of(pool.second.layer.settings, [&](const auto& entry) {
      const Setting* other = find_setting(b.pools.at(pool.first).layer.settings, entry.first);
      return other != nullptr && other->from_evidence() == entry.second.from_evidence();
    });
  });
}

PoolActuals actuals_of(const Observed& seen) {
  PoolActuals actuals{.metrics = seen};
  const auto put = [&](const std::string& key, Maybe value) {
    if (value) actuals.layer.settings[key] = {.value = clamp_to(*find_field(key), *value), .from = {kPrometheusOrigin}};
  };
  put("traffic.peak_rps"_key, seen.peak_rps);
  put("traffic.mean_rps"_key, seen.mean_rps);
  put("traffic.mean_prompt_tokens"_key, seen.mean_prompt_tokens);
  put("traffic.mean_output_tokens"_key, seen.mean_output_tokens);
  put("traffic.prefix_cache_hit"_key, seen.cache_hit);
  actuals.findings.push_back(finding(FindingCode::kActualsCaveat, "traffic.peak_rps"_key, kCountedAtCompletion));
  for (const std::string& caveat : seen.caveats)
    actuals.findings.push_back(finding(FindingCode::kActualsCaveat, "", caveat));
  if (seen.coverage < 0.99) {
    actuals.findings.push_back(finding(FindingCode::kLogGaps, "traffic.peak_rps"_key,
                                       fmt::format("Prometheus has data for only {} of the period. The rest is left "
                                                   "out of the mean, and the true peak may lie in it.",
                                                   show::percent(seen.coverage))));
  }
  return actuals;
}

}  // namespace

std::vector<Observation> read_actuals(const InputFiles& files, const ResolvedPlan& plan, const Machine& machine) {
  std::vector<Observation> observations;
  InputFiles evidence;
  for (const InputFile& file : files)
    is_actuals_file(file) ? read_actuals_file(file, plan, machine, observations) : evidence.push_back(file);
  if (evidence.empty()) return observations;
  const bool any_profile = std::ranges::any_of(evidence, is_saved_profile);
  std::vector<std::pair<const ResolvedPool*, Settings>> readers;
  for (const ResolvedPool& pool : plan.pools) {
    const bool selects = !any_profile && !map_of(pool.base.settings, "traffic.where"_key).empty();
    if (selects || pools_share_traffic(plan)) readers.emplace_back(&pool, pool.base.settings);
  }
  if (readers.empty()) {
    refuse(evidence[0].path, "the plan has several pools, so whose traffic this is is ambiguous",
           "give logs and a traffic.where for each pool, or name the file in an actuals file under "
           "pools.NAME.traffic.from");
  }
  read_evidence_files(evidence, readers, machine, observations);
  return observations;
}

Observation read_prometheus(const PrometheusServer& server, Date from, Date to, const Where& labels,
                            const ResolvedPlan& plan) {
  check_pools_are_labelled(plan);
  Observation observation{to, {kPrometheusOrigin}};
  for (const ResolvedPool& pool : plan.pools) {
    const Inputs& inputs = pool.base.inputs;
    MetricsRequest request{from,
                           to,
                           text_of(pool.base.settings, "monitoring.engine"_key),
                           map_of(pool.base.settings, "monitoring.labels"_key),
                           inputs.traffic.window,
                           inputs.slo.limits,
                           !inputs.slo.attainment};
    request.labels.insert(labels.begin(), labels.end());
    observation.pools[pool.name] = actuals_of(observe(server, request));
  }
  return observation;
}

std::vector<Observation> by_period(std::vector<Observation> observations) {
  const MaybeDate latest = std::ranges::max(observations, {}, &Observation::date).date;
  std::ranges::stable_sort(
      observations, {}, [&](const Observation& one) { return std::pair(one.date ? one.date : latest, one.sources); });
  std::vector<Observation> periods;
  for (Observation& one : observations) {
    const bool dated = !periods.empty() && one.date && periods.back().date;
    const bool near = !periods.empty() && (!dated || *one.date - *periods.back().date <= 7);
    if (near && !overlap(periods.back(), one)) {
      merge_into(periods.back(), std::move(one));
    } else if (near && (!dated || one.date == periods.back().date)) {
      refuse(
          one.sources[0],
          fmt::format("this and {} give the same figure for one date, which is ambiguous", periods.back().sources[0]),
          "give each file its own as_of");
    } else {
      periods.push_back(std::move(one));
    }
  }
  return periods;
}

}  // namespace capplan
