#include "capplan/plan/evidence/evidence_store.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>

#include "capplan/benchmarks/read_sweep.h"
#include "capplan/model/config/read_model.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

/// Above this share of a shared log, requests that no pool takes, or that two take, withhold the order.
constexpr double kLargeShareOfLog = 0.05;

LogFilter build_log_filter(const Settings& settings) { return {map_of(settings, "traffic.where"_key)}; }

[[noreturn]] void refuse_key(const Settings& settings, const std::string& key, std::string message, std::string fix) {
  throw InputError({{settings.at(key).from.place, key, std::move(message), std::move(fix)}});
}

/// Returns the absolute path without dots or a final slash. The empty path gives the working folder.
std::filesystem::path normalize_path(const std::filesystem::path& path) {
  return std::filesystem::absolute(path / ".").lexically_normal().parent_path();
}

/// Copies `traffic.columns`, which names the column of the log for each role.
void add_column_roles(const Settings& settings, LogOptions& options) {
  for (const auto& [role, columns] : map_of(settings, "traffic.columns"_key)) {
    if (std::ranges::count(column_roles(), role) == 0 || columns.size() != 1) {
      refuse_key(settings, "traffic.columns."_key + role,
                 "expected the name of a role, with exactly one column as its value",
                 fmt::format("the roles are {}", format_list(column_roles())));
    }
    options.columns[role] = columns[0];
  }

  for (const auto& [role, rival] : {std::pair("rps", "requests"),
                                    {"counter", "requests"},
                                    {"counter", "rps"},
                                    {"mean_prompt_tokens", "prompt_tokens"},
                                    {"mean_output_tokens", "output_tokens"}}) {
    if (!options.columns.contains(role) || !options.columns.contains(rival)) continue;
    refuse_key(settings, std::string("traffic.columns."_key) + role,
               fmt::format("this role and {} are two ways to give the same information", rival), "keep one of them");
  }
}

[[noreturn]] void refuse_no_requests(const Settings& settings, const std::string& source) {
  const auto where = map_of(settings, "traffic.where"_key);
  if (where.empty())
    refuse(source, "this log has no requests that reached a model", "give a log that has requests to the model");

  const std::string& column = where.begin()->first;
  refuse_key(settings, "traffic.where."_key + column, fmt::format("this filter matches no request in {}", source),
             fmt::format("run `capplan profile LOG --by {}` to see the values in the log. Upper and lower case must "
                         "match",
                         shell_quote(column)));
}

Finding describe_coverage(const std::string& log, double requests, double total, std::string_view problem) {
  Finding result =
      finding(FindingCode::kTrafficUnplanned, "traffic.where"_key,
              fmt::format("{} in {} ({}) {} Check each pool's traffic.where.", show::plural(requests, "request"), log,
                          show::percent(requests / total), problem));
  result.withholds_order = requests > kLargeShareOfLog * total;
  return result;
}

}  // namespace

InputFiles EvidencePaths::find() const {
  return distinct_files(patterns, [&](const std::string& pattern) { return find_files(base, pattern, place); });
}

bool EvidencePaths::exist() const {
  return std::ranges::all_of(patterns, [&](const std::string& pattern) { return !expand_path(base, pattern).empty(); });
}

Strings EvidencePaths::relative_patterns() const {
  Strings result;
  for (const std::string& pattern : patterns) {
    std::filesystem::path relative = normalize_path(base / pattern).lexically_relative(normalize_path(plan_folder));
    // The way to an absolute path outside the plan's folder would differ from machine to machine.
    const bool is_outside = std::filesystem::path(pattern).is_absolute() && relative.string().starts_with("..");
    if (is_outside) relative = relative.filename();
    result.push_back(relative.generic_string());
  }
  return result;
}

LogOptions build_log_options(const Settings& settings) {
  LogOptions options{.by = list_of(settings, "traffic.by"_key),
                     .date_order = text_of(settings, "traffic.date_order"_key),
                     .time_unit = text_of(settings, "traffic.time_unit"_key),
                     .latency_unit = text_of(settings, "traffic.latency_unit"_key),
                     .timezone = text_of(settings, "traffic.timezone"_key)};
  if (!options.timezone.empty() && !is_time_zone(options.timezone)) {
    refuse_key(settings, "traffic.timezone"_key, "the time zone database has no zone with this name",
               "use a name like America/New_York. If the name is right, install the tzdata package, which "
               "has the database");
  }
  options.window = number_of(settings, "traffic.window"_key).value_or(options.window);
  options.max_bad_rows = number_of(settings, "traffic.max_bad_rows"_key).value_or(options.max_bad_rows);
  add_column_roles(settings, options);
  return options;
}

void check_saved_profile(const Profile& profile, const Settings& settings) {
  const auto refuse_new = [&](const std::string& key) {
    refuse_key(settings, key,
               "this key changes how a log is read, but the input is a saved profile, which has already been "
               "summarised",
               "run `capplan profile` on the logs again with this option, and remove the key from the plan");
  };

  const auto where = map_of(settings, "traffic.where"_key);
  if (!where.empty()) refuse_new("traffic.where."_key + where.begin()->first);
  if (is_stated(settings, "traffic.window"_key) && number_of(settings, "traffic.window"_key) != profile.window) {
    refuse_new("traffic.window"_key);
  }
  for (const std::string& column : list_of(settings, "traffic.by"_key)) {
    if (std::ranges::count(profile.slicings, column, &Slicing::column) == 0) refuse_new("traffic.by"_key);
  }
}

Profile require_profile(std::optional<Profile> profile, const Settings& settings, const std::string& source) {
  if (!profile) refuse_no_requests(settings, source);
  return std::move(*profile);
}

InputFiles EvidenceStore::find_and_record(const EvidencePaths& paths) {
  InputFiles files = paths.find();
  for (const InputFile& file : files) files_read_.push_back(file.path);
  return files;
}

void EvidenceStore::request_profile(const EvidencePaths& paths, const Settings& settings, const std::string& pool,
                                    Phase phase, bool needs_windows) {
  Log& log = logs_[{paths.id(), build_log_options(settings)}];
  assert(log.profiles.empty());
  log.name = join(paths.relative_patterns(), ", ");
  if (needs_windows) log.keeps_windows = true;

  const LogFilter filter = build_log_filter(settings);
  const size_t index = std::ranges::find(log.filters, filter) - log.filters.begin();
  if (index == log.filters.size()) log.filters.push_back(filter);
  if (!pool.empty()) log.uses.push_back({pool, index, phase});
}

void EvidenceStore::read_log(Log& log, const EvidencePaths& paths, const Settings& settings) {
  const InputFiles files = find_and_record(paths);
  if (files.size() == 1 && is_saved_profile(files[0])) {
    log.profiles.assign(log.filters.size(), std::make_shared<Profile>(read_saved_profile(files[0])));
    return;
  }

  LogOptions options = build_log_options(settings);
  options.keeps_windows = log.keeps_windows;
  options.keeps_slices = purpose_ != LoadPurpose::kChargeback;
  if (!options.keeps_slices) options.by.clear();
  log.files = std::make_shared<InputFiles>(files);
  LogReading reading = read_logs(files, options, log.filters, machine_);
  for (auto& profile : reading.profiles) {
    log.profiles.push_back(profile ? std::make_shared<Profile>(std::move(*profile)) : nullptr);
  }
  log.requests_by_match = std::move(reading.requests_by_match);
}

std::shared_ptr<const Profile> EvidenceStore::load_profile(const EvidencePaths& paths, const Settings& settings) {
  Log& log = logs_.at({paths.id(), build_log_options(settings)});
  if (log.failure) std::rethrow_exception(log.failure);
  try {
    if (log.profiles.empty()) read_log(log, paths, settings);
  } catch (const InputError&) {
    log.failure = std::current_exception();
    throw;
  }

  const size_t index = std::ranges::find(log.filters, build_log_filter(settings)) - log.filters.begin();
  const auto& profile = log.profiles.at(index);
  if (!profile) refuse_no_requests(settings, join(paths.patterns, ", "));
  if (!log.files) check_saved_profile(*profile, settings);
  return profile;
}

std::shared_ptr<const InputFiles> EvidenceStore::find_log_files(const EvidencePaths& paths,
                                                                const Settings& settings) const {
  return logs_.at({paths.id(), build_log_options(settings)}).files;
}

const Sweep& EvidenceStore::load_sweep(const EvidencePaths& paths, const LabelFilter& columns) {
  const std::pair id(paths.id(), columns);
  if (!sweeps_.contains(id)) sweeps_[id] = read_sweep(find_and_record(paths), join(paths.patterns, ", "), columns);
  return sweeps_.at(id);
}

bool EvidenceStore::has_fitted_model(const EvidencePaths& paths, const LabelFilter& columns) {
  try {
    const Sweep& sweep = load_sweep(paths, columns);
    return sweep.record && sweep.record->simulation;
  } catch (const InputError&) {
    return false;  // The error is reported when the capacity is read.
  }
}

std::shared_ptr<const Curve> EvidenceStore::load_curve(const EvidencePaths& paths, const LabelFilter& where,
                                                       const LabelFilter& columns, const Slo& slo) {
  const Sweep& sweep = load_sweep(paths, columns);
  auto& curve = curves_[{&sweep, where, slo.limits, slo.attainment, slo.percentile}];
  if (!curve) curve = std::make_shared<Curve>(build_curve(sweep, where, slo));
  return curve;
}

std::shared_ptr<const ModelShape> EvidenceStore::load_shape(const EvidencePaths& paths) {
  auto& shape = shapes_[paths.id()];
  if (!shape) shape = std::make_shared<ModelShape>(read_model_config(find_and_record(paths)));
  return shape;
}

const EngineLog& EvidenceStore::load_engine_log(const EvidencePaths& paths) {
  if (!engine_logs_.contains(paths.id())) engine_logs_[paths.id()] = read_engine_log(find_and_record(paths));
  return engine_logs_.at(paths.id());
}

Count EvidenceStore::Log::count_pools(const std::vector<size_t>& matched) const {
  // A prefill pool and a decode pool serve one request between them, so each phase is counted on its own.
  Count prefilling = 0;
  Count decoding = 0;
  for (const LogUse& use : uses) {
    const bool takes_all = filters[use.filter].where.empty();
    if (!takes_all && std::ranges::find(matched, use.filter) == matched.end()) continue;
    if (use.phase != Phase::kDecode) ++prefilling;
    if (use.phase != Phase::kPrefill) ++decoding;
  }
  return std::max(prefilling, decoding);
}

Findings EvidenceStore::check_log_coverage() const {
  Findings findings;
  for (const auto& [id, log] : logs_) {
    if (log.uses.size() < 2) continue;

    double total = 0;
    double unplanned = 0;
    double planned_twice = 0;
    for (const auto& [matched, requests] : log.requests_by_match) {
      const Count pools = log.count_pools(matched);
      total += requests;
      if (pools == 0) unplanned += requests;
      if (pools > 1) planned_twice += requests;
    }

    if (unplanned > 0) {
      findings.push_back(
          describe_coverage(log.name, unplanned, total, "matched no pool, so the plan has no GPUs for this traffic."));
    }
    if (planned_twice > 0) {
      findings.push_back(describe_coverage(log.name, planned_twice, total,
                                           "matched two pools or more, so the plan pays for this traffic twice."));
    }
  }
  return findings;
}

}  // namespace capplan
