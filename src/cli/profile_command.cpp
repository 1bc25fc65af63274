#include "capplan/report/reports.h"
#include "cli/flags.h"

namespace capplan::cli {

int profile_command(Session& session, const ProfileOptions& options) {
  Layer layer = layer_of(options.keys);
  add_pairs(layer, "traffic.where"_key, options.where, "--where");
  add_pairs(layer, "traffic.columns"_key, options.columns, "--column");
  if (!options.by.empty()) layer.settings["traffic.by"_key] = {.value = options.by, .from = {.place = {"--by"}}};
  const Settings& settings = layer.settings;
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
