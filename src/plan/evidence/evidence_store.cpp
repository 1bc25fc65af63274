#include "capplan/plan/evidence/evidence_store.h"

#include <fmt/format.h>

#include "capplan/benchmarks/read_sweep.h"
#include "capplan/model/config/read_model.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

namespace fs = std::filesystem;

LogFilter filter_of(const Settings& settings) { return {map_of(settings, "traffic.where"_key)}; }

[[noreturn]] void refuse_key(const Settings& settings, const std::string& key, std::string message, std::string fix) {
  throw InputError({{settings.at(key).from.place, key, std::move(message), std::move(fix)}});
}

}  // namespace

InputFiles Sources::files() const {
  return distinct_files(patterns, [&](const std::string& pattern) { return find_files(base, pattern, place); });
}

bool Sources::exist() const {
  return std::ranges::all_of(patterns, [&](const std::string& pattern) { return !files_at(base, pattern).empty(); });
}

Strings Sources::shown() const {
  Strings all;
  for (const std::string& pattern : patterns) {
    const auto normal = [](const fs::path& path) { return fs::absolute(path / ".").lexically_normal().parent_path(); };
    const fs::path relative = normal(base / pattern).lexically_relative(normal(home));
    const bool elsewhere = fs::path(pattern).is_absolute() && relative.string().starts_with("..");
    all.push_back((elsewhere ? relative.filename() : relative).generic_string());
  }
  return all;
}

LogOptions log_options_of(const Settings& settings) {
  LogOptions options{.by = list_of(settings, "traffic.by"_key),
                     .date_order = text_of(settings, "traffic.date_order"_key),
                     .time_unit = text_of(settings, "traffic.time_unit"_key),
                     .latency_unit = text_of(settings, "traffic.latency_unit"_key),
                     .timezone = text_of(settings, "traffic.timezone"_key)};
  if (!options.timezone.empty() && !is_time_zone(options.timezone))
    refuse_key(settings, "traffic.timezone"_key, "the time zone database has no such zone",
               "name it like America/New_York; the package tzdata has the database");
  options.window = number_of(settings, "traffic.window"_key).value_or(options.window);
  options.max_bad_rows = number_of(settings, "traffic.max_bad_rows"_key).value_or(options.max_bad_rows);
  for (const auto& [role, names] : map_of(settings, "traffic.columns"_key)) {
    if (std::ranges::count(column_roles(), role) == 0 || names.size() != 1) {
      refuse_key(settings, "traffic.columns."_key + role, "expected one column for one of the roles",
                 fmt::format("the roles are {}", listed(column_roles())));
    }
    options.columns[role] = names[0];
  }
  for (const auto& [one, other] : {std::pair("rps", "requests"),
                                   {"counter", "requests"},
                                   {"counter", "rps"},
                                   {"mean_prompt_tokens", "prompt_tokens"},
                                   {"mean_output_tokens", "output_tokens"}}) {
    if (!options.columns.contains(one) || !options.columns.contains(other)) continue;
    refuse_key(settings, std::string("traffic.columns."_key) + one,
               fmt::format("this and {} are two ways to say one thing", other), "keep one of them");
  }
  return options;
}

void check_saved_profile(const Profile& profile, const Settings& settings) {
  const auto refuse_new = [&](const std::string& key) {
    refuse_key(settings, key, "a saved profile cannot be read again in another way",
               "make the profile again from the logs with this option, and leave the key out");
  };
  if (const auto where = map_of(settings, "traffic.where"_key); !where.empty())
    refuse_new("traffic.where."_key + where.begin()->first);
  if (is_stated(settings, "traffic.window"_key) && number_of(settings, "traffic.window"_key) != profile.window)
    refuse_new("traffic.window"_key);
  for (const std::string& column : list_of(settings, "traffic.by"_key)) {
    if (std::ranges::count(profile.slicings, column, &Slicing::column) == 0) refuse_new("traffic.by"_key);
  }
}

Profile matched_profile(std::optional<Profile> profile, const Settings& settings, const std::string& source) {
  if (profile) return std::move(*profile);
  const auto where = map_of(settings, "traffic.where"_key);
  if (where.empty()) refuse(source, "it holds no requests that reached a model", "give a log with traffic in it");
  refuse_key(settings, "traffic.where."_key + where.begin()->first, fmt::format("it matches no request in {}", source),
             fmt::format("see the values with `capplan profile LOG --by {}`; letter case counts",
                         shell_word(where.begin()->first)));
}

InputFiles EvidenceStore::files_of(const Sources& sources) {
  InputFiles files = sources.files();
  for (const InputFile& file : files) files_read_.push_back(file.path);
  return files;
}

void EvidenceStore::want_profile(const Sources& sources, const Settings& settings, const std::string& pool,
                                 Phase phase) {
  Log& log = logs_[{sources.id(), log_options_of(settings)}];
  const size_t filter = std::ranges::find(log.filters, filter_of(settings)) - log.filters.begin();
  if (filter == log.filters.size()) log.filters.push_back(filter_of(settings));
  if (!pool.empty()) log.uses.push_back({pool, filter, phase});
  log.name = join(sources.shown(), ", ");
}

void EvidenceStore::read_log(Log& log, const Sources& sources, const Settings& settings) {
  const InputFiles files = files_of(sources);
  if (files.size() == 1 && is_saved_profile(files[0])) {
    log.profiles.assign(log.filters.size(), std::make_shared<Profile>(read_saved_profile(files[0])));
    log.name.clear();
    return;
  }
  LogOptions options = log_options_of(settings);
  options.keeps_windows = purpose_ == Purpose::kMeasuring;
  LogReading reading = read_logs(files, options, log.filters, machine_);
  for (auto& profile : reading.profiles)
    log.profiles.push_back(profile ? std::make_shared<Profile>(std::move(*profile)) : nullptr);
  log.requests_by_match = std::move(reading.requests_by_match);
}

std::shared_ptr<const Profile> EvidenceStore::profile(const Sources& sources, const Settings& settings) {
  Log& log = logs_.at({sources.id(), log_options_of(settings)});
  if (log.failure) std::rethrow_exception(log.failure);
  try {
    if (log.profiles.empty()) read_log(log, sources, settings);
  } catch (const InputError&) {
    log.failure = std::current_exception();
    throw;
  }
  const auto& profile = log.profiles.at(std::ranges::find(log.filters, filter_of(settings)) - log.filters.begin());
  if (!profile) matched_profile(std::nullopt, settings, join(sources.patterns, ", "));
  if (log.name.empty()) check_saved_profile(*profile, settings);
  return profile;
}

std::shared_ptr<const Curve> EvidenceStore::curve(const Sources& sources, const Where& where, const Where& columns,
                                                  const Slo& slo) {
  const std::pair id(sources.id(), columns);
  if (!sweeps_.contains(id)) sweeps_[id] = read_sweep(files_of(sources), join(sources.patterns, ", "), columns);
  auto& curve = curves_[{&sweeps_.at(id), where, slo.limits, slo.attainment, slo.percentile}];
  if (!curve) curve = std::make_shared<Curve>(curve_of(sweeps_.at(id), where, slo));
  return curve;
}

std::shared_ptr<const ModelShape> EvidenceStore::shape(const Sources& sources) {
  auto& shape = shapes_[sources.id()];
  if (!shape) shape = std::make_shared<ModelShape>(read_model_config(files_of(sources)));
  return shape;
}

const EngineLog& EvidenceStore::engine_log(const Sources& sources) {
  if (!engine_logs_.contains(sources.id())) engine_logs_[sources.id()] = read_engine_log(files_of(sources));
  return engine_logs_.at(sources.id());
}

Findings EvidenceStore::coverage_findings() const {
  constexpr double kLargeShare = 0.05;
  Findings findings;
  for (const auto& [id, log] : logs_) {
    if (log.uses.size() < 2 || log.requests_by_match.empty()) continue;
    double all = 0;
    double unplanned = 0;
    double twice = 0;
    for (const auto& [match, requests] : log.requests_by_match) {
      const auto& filters = log.filters;
      const auto takers = [&, &matched = match](Phase other) {
        return std::ranges::count_if(log.uses, [&](const LogUse& use) {
          return use.phase != other &&
                 (filters[use.filter].where.empty() || std::ranges::count(matched, use.filter) > 0);
        });
      };
      // A prefill pool and a decode pool serve one request between them.
      const auto pools = std::max(takers(Phase::kPrefill), takers(Phase::kDecode));
      all += requests;
      if (pools == 0) unplanned += requests;
      if (pools > 1) twice += requests;
    }
    const auto report = [&, &name = log.name](double requests, std::string_view what, bool withholds_order) {
      if (requests == 0) return;
      findings.push_back(
          finding(FindingCode::kTrafficUnplanned, "traffic.where"_key,
                  fmt::format("{} in {} ({}) {} Check each pool's traffic.where.", show::plural(requests, "request"),
                              name, show::percent(requests / all), what)));
      findings.back().withholds_order = withholds_order;
    };
    report(unplanned, "match no pool, so no GPU is planned for them.", unplanned > kLargeShare * all);
    report(twice, "match two pools or more, so they are paid for twice.", twice > kLargeShare * all);
  }
  return findings;
}

}  // namespace capplan
