// `capplan profile` finds the peak, the lengths and the growth in request logs or in the metrics of Prometheus.
#include "capplan/plan/keys/fields.h"
#include "capplan/report/reports.h"
#include "cli/commands/commands.h"
#include "cli/prometheus_flags.h"
#include "cli/tasks/read_profile.h"

namespace capplan::cli {
namespace {

struct ProfileFlags {
  Strings logs;
  PrometheusFlags prometheus;
  Strings by;
  Strings where;
  Strings columns;
  KeyFlags keys;
};

void declare_profile_flags(FlagParser& parser, ProfileFlags& flags) {
  parser.add_argument("LOG", flags.logs,
                      "Request logs (CSV, JSON, Parquet or access logs), which may be compressed with gzip or zstd.\n"
                      "Give files, folders, globs, or - for standard input");
  add_prometheus_flags(parser, flags.prometheus);
  parser.add_repeated("--by", flags.by, "COLUMN", "Also break the traffic down by this column");
  parser.add_repeated("--where", flags.where, "COLUMN=VALUE", "Read only the rows that match. VALUE may be a glob");
  parser.add_repeated("--column", flags.columns, "ROLE=NAME",
                      "Say which column holds a role. NAME may be a sum of columns, such as a+b.\n"
                      "The roles are: " +
                          join(column_roles(), ", "));

  KeyFlags& keys = flags.keys;
  add_key_flag(parser, keys, "traffic.window"_key, "DURATION",
               "The length of the period over which the peak is measured (default: 5m)");
  add_key_flag(parser, keys, "traffic.date_order"_key, "dmy|mdy", "Whether dates start with the day or with the month");
  add_key_flag(parser, keys, "traffic.time_unit"_key, "s|ms|us|ns|excel", "The unit of timestamps that are numbers");
  add_key_flag(parser, keys, "traffic.latency_unit"_key, "s|ms|us|ns",
               "The unit of latency columns whose names include no unit");
  add_key_flag(parser, keys, "traffic.timezone"_key, "ZONE",
               "The time zone of timestamps that include none (default: UTC)");
  add_key_flag(parser, keys, "traffic.max_bad_rows"_key, "PERCENT",
               "The percentage of rows that may be skipped as unreadable (default: 1%)");
  add_report_flags(parser, "profile");
  add_verify_flag(parser);
}

/// Returns the flags as the settings under `traffic` that a plan would have for them.
Settings parse_profile_settings(const ProfileFlags& flags) {
  Layer layer = parse_key_flags(flags.keys);
  add_pair_flags(layer, "traffic.where"_key, "--where", flags.where);
  add_pair_flags(layer, "traffic.columns"_key, "--column", flags.columns);
  if (!flags.by.empty()) layer.settings["traffic.by"_key] = {.value = flags.by, .from = {.place = {"--by"}}};
  return layer.settings;
}

int run_profile_command(Session& session, const ProfileFlags& flags) {
  const Settings settings = parse_profile_settings(flags);
  if (flags.logs.empty() == flags.prometheus.url.empty()) {
    refuse("", "capplan profile needs either logs or Prometheus, but not both",
           "give LOG files, or --prometheus URL with --from and --to");
  }
  if (!flags.logs.empty()) {
    return session.output.deliver_report(profile_report(profile_log_files(session, flags.logs, settings)));
  }

  if (!flags.by.empty() || !flags.where.empty() || !flags.columns.empty()) {
    refuse("", "--by, --where and --column work only with logs, and not with --prometheus",
           "choose metrics with --label NAME=VALUE");
  }
  const auto [server, request] = parse_prometheus_flags(flags.prometheus, session.console.prometheus_token);
  return session.output.deliver_report(profile_report(profile_prometheus_metrics(server, request, settings)));
}

}  // namespace

Action define_profile_command(FlagParser& parser) {
  return make_action(parser, declare_profile_flags, run_profile_command);
}

}  // namespace capplan::cli
