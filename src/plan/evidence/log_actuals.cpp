#include "plan/evidence/log_actuals.h"

#include <algorithm>

#include "capplan/inputs/log_windows.h"
#include "capplan/logs/profile/log_findings.h"
#include "capplan/plan/evidence/evidence_layers.h"

namespace capplan {
namespace {

constexpr Count kLongestPeriodDays = 35;
/// Up to so many days at the end of a log join the month before them.
constexpr Count kLongestTailDays = 7;
constexpr int kMostMonthsChecked = 12;
constexpr size_t kMostNamedFiles = 3;

/// The requests of one pool in a log, either in the whole of it or in one month.
struct LogPart {
  const PoolReader* reader;
  LogFilter filter;
  MaybeDate month;
};

/// Returns the paths of the files if the pool could name them in `traffic.from` and get the same figures, or else none.
Strings list_paths_to_follow(const InputFiles& files, const PoolReader& reader) {
  const Settings& planned = reader.pool->base.settings;
  const LabelFilter where = map_of(planned, "traffic.where"_key);
  if (build_log_options(reader.settings) != build_log_options(planned)) return {};
  if (map_of(reader.settings, "traffic.where"_key) != where) return {};

  Strings paths;
  for (const InputFile& file : files) {
    // A pipe cannot be read again, and a saved profile cannot be filtered.
    if (file.spool || (!where.empty() && is_saved_profile(file))) return {};
    paths.push_back(file.path);
  }
  return paths;
}

void add_profile(Observation& observation, const PoolReader& reader, const Profile& profile, const InputFiles& files) {
  PoolActuals& actuals = observation.pools[reader.pool->name];
  actuals.layer = build_layer(profile, {.value = Strings{format_short_list(profile.files, kMostNamedFiles)}});
  actuals.layer.settings.erase("traffic.window"_key);
  actuals.coarse = profile.coarse();
  actuals.log = ActualsLog{.seconds = profile.span_seconds - profile.gap_seconds,
                           .rejected_share = profile.rejected / profile.requests,
                           .windows = relative_windows(profile),
                           .peak_day = profile.dated ? MaybeDate(Date::from_seconds(profile.peak_start)) : std::nullopt,
                           .paths = list_paths_to_follow(files, reader)};
  actuals.service = profile.service;
  actuals.findings = list_log_findings(profile, is_stated(reader.pool->base.settings, "traffic.burst"_key));

  observation.date = std::max(observation.date, profile.last_day());
  observation.sources = profile.files;
}

LogReading read_log_parts(const InputFiles& logs, const LogOptions& options, const std::vector<LogPart>& parts,
                          const LogReadTuning& machine) {
  std::vector<LogFilter> filters;
  filters.reserve(parts.size());
  for (const LogPart& part : parts) filters.push_back(part.filter);
  return read_logs(logs, options, filters, machine);
}

/// Cuts each part into the last twelve calendar months of the log. Returns nothing for a log of one period.
std::vector<LogPart> split_into_months(const std::vector<LogPart>& whole_parts, const LogReading& reading) {
  MaybeDate first;
  MaybeDate last;
  for (const auto& profile : reading.profiles) {
    if (!profile || !profile->dated) continue;
    const Date start = Date::from_seconds(profile->first);
    first = std::min(first.value_or(start), start);
    last = std::max(last, profile->last_day());
  }
  if (!last || *last - *first <= kLongestPeriodDays) return {};

  const Date final_month = (*last - kLongestTailDays).first_of_month();
  const Date first_month = std::max(first->first_of_month(), final_month.plus_months(1 - kMostMonthsChecked));
  std::vector<LogPart> parts;
  for (Date month = first_month; month <= final_month; month = month.plus_months(1)) {
    const Date end = month == final_month ? *last + 1 : month.plus_months(1);
    for (const LogPart& whole : whole_parts) {
      const LogFilter filter{whole.filter.where, month.seconds(), end.seconds(), whole.filter.slo};
      parts.push_back({whole.reader, filter, month});
    }
  }
  return parts;
}

/// Pools that read their logs alike can read them in one pass.
std::map<LogOptions, std::vector<LogPart>> group_by_log_options(const std::vector<PoolReader>& readers) {
  std::map<LogOptions, std::vector<LogPart>> groups;
  for (const PoolReader& reader : readers) {
    LogOptions options = build_log_options(reader.settings);
    options.by.clear();
    const LogFilter filter{.where = map_of(reader.settings, "traffic.where"_key), .slo = reader.pool->base.inputs.slo};
    groups[options].push_back({&reader, filter});
  }
  return groups;
}

void read_log_actuals(const InputFiles& logs, const std::vector<PoolReader>& readers, const LogReadTuning& machine,
                      std::vector<Observation>& observations) {
  std::map<MaybeDate, Observation> by_month;
  for (auto& [options, parts] : group_by_log_options(readers)) {
    // Only reading the log tells how long it is, so a long one is read twice.
    LogReading reading = read_log_parts(logs, options, parts, machine);
    if (auto monthly = split_into_months(parts, reading); !monthly.empty()) {
      parts = std::move(monthly);
      reading = read_log_parts(logs, options, parts, machine);
    }

    for (size_t i = 0; i < parts.size(); ++i) {
      if (reading.profiles[i]) add_profile(by_month[parts[i].month], *parts[i].reader, *reading.profiles[i], logs);
    }
  }

  if (by_month.empty()) {
    refuse(logs[0].path, "no request in this log matches any pool's traffic.where, so there is nothing to check",
           "give the logs of the service that the plan describes");
  }
  for (auto& [month, observation] : by_month) observations.push_back(std::move(observation));
}

}  // namespace

void read_traffic_actuals(const InputFiles& files, const std::vector<PoolReader>& readers, const LogReadTuning& machine,
                          std::vector<Observation>& observations) {
  InputFiles logs;
  for (const InputFile& file : files) {
    if (!is_saved_profile(file)) {
      logs.push_back(file);
      continue;
    }
    const Profile profile = read_saved_profile(file);
    Observation& observation = observations.emplace_back();
    for (const PoolReader& reader : readers) add_profile(observation, reader, profile, {file});
  }
  if (!logs.empty()) read_log_actuals(logs, readers, machine, observations);
}

}  // namespace capplan
