#include <sstream>

#include "capplan/report/reports.h"
#include "cli/flag_values.h"
#include "cli/prometheus_flags.h"

namespace capplan::cli {
namespace {

Profile metrics_profile(Session& session, const ProfileOptions& options, const Settings& settings) {
  if (!options.by.empty() || !options.where.empty() || !options.columns.empty())
    refuse("", "--by, --where and --column are for logs", "choose metrics with --label NAME=VALUE");
  auto [server, request] = prometheus_query(session, options.prometheus);
  const LogOptions how{.window = log_options_of(settings).window};
  request.window = how.window;
  const MetricsRollup rollup = rollup_from(server, request);
  std::istringstream csv(rollup.csv);
  InputFile file = InputFile::of_stream(csv);
  file.path = kPrometheusOrigin;
  Profile profile = *read_logs({file}, how, {{}}).profiles[0];
  profile.columns.clear();
  profile.doubts.insert(profile.doubts.end(), rollup.caveats.begin(), rollup.caveats.end());
  profile.repairs.emplace_back(kCountedAtCompletion);
  return profile;
}

}  // namespace

int profile_command(Session& session, const ProfileOptions& options) {
  Layer layer = layer_of(options.keys);
  add_pairs(layer, "traffic.where"_key, options.where, "--where");
  add_pairs(layer, "traffic.columns"_key, options.columns, "--column");
  if (!options.by.empty()) layer.settings["traffic.by"_key] = {.value = options.by, .from = {.place = {"--by"}}};
  const Settings& settings = layer.settings;
  if (options.logs.empty() == options.prometheus.url.empty())
    refuse("", "a profile is of logs, or of Prometheus", "give LOG files, or --prometheus URL with --from and --to");
  if (options.logs.empty()) return session.deliver(profile_report(metrics_profile(session, options, settings)));
  const InputFiles files = session.files(options.logs);
  if (files.size() == 1 && is_saved_profile(files[0])) {
    const Profile profile = read_saved_profile(files[0]);
    check_saved_profile(profile, settings);
    return session.deliver(profile_report(profile));
  }
  LogOptions how = log_options_of(settings);
  how.keeps_windows = session.writes("json");
  LogReading reading = read_logs(files, how, {{map_of(settings, "traffic.where"_key)}}, session.machine());
  return session.deliver(profile_report(matched_profile(std::move(reading.profiles[0]), settings, files[0].path)));
}

}  // namespace capplan::cli
