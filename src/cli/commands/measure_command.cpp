// `capplan measure` loads real replicas with the plan's traffic, to find the rate at which they meet the SLO.
#include <fmt/format.h>

#include <filesystem>

#include "capplan/plan/keys/fields.h"
#include "capplan/util/show.h"
#include "cli/commands/commands.h"
#include "cli/tasks/measure_pool.h"

namespace capplan::cli {
namespace {

struct MeasureFlags {
  std::string plan;
  Strings assignments;
  Strings urls;
  std::optional<Count> replicas;
  std::string time;
  std::string pool;
  std::string model;
  Strings headers;
  bool dry_run = false;
};

void declare_measure_flags(FlagParser& parser, MeasureFlags& flags) {
  constexpr Count kMostBehindARouter = 1000;
  parser.add_argument("PLAN", flags.plan, "A YAML plan with an SLO and traffic. It needs no capacity").required();
  parser
      .add_repeated("--url", flags.urls, "URL",
                    "The address of a replica to put under load. Repeat it for more replicas.\n"
                    "If the server replies 401, capplan sends OPENAI_API_KEY, but only over HTTPS or to loopback")
      .required();
  parser
      .add_option("--replicas", flags.replicas, "NUMBER",
                  "Treat the URL as your router, with this many replicas behind it")
      .between(1, kMostBehindARouter);
  parser.add_option("--time", flags.time, "DURATION",
                    "The time limit (default: 6 times traffic.window, which is usually 30m)");
  parser.add_option("--pool", flags.pool, "NAME", "The pool to measure, if the plan has several");
  parser.add_option("--model", flags.model, "NAME", "The model to request, if the server has several");
  parser.add_repeated("--header", flags.headers, "'NAME: VALUE'",
                      "Add this header to each request. It is never shown or saved");
  parser.add_switch("--dry-run", flags.dry_run, "Show what would be sent, without sending or writing anything");
  add_set_flag(parser, flags.assignments);
  add_report_flags(parser, "measurement");
}

/// Returns the seconds that the measurement may take. `text` is empty if --time was not given.
double parse_time_flag(const std::string& text, double window) {
  constexpr double kDefaultWindows = 6;  // That is 30 minutes at the default window.
  constexpr double kFewestWindows = 1.5;

  if (text.empty()) return kDefaultWindows * window;
  const double seconds = parse_duration_flag("--time", text);
  if (seconds >= kFewestWindows * window) return seconds;
  refuse(locate_flag("--time", text),
         fmt::format("this time is too short for one run, which replays a whole traffic.window of {}",
                     show::duration(window)),
         fmt::format("allow about {} for a measurement. For a quick trial, you can shorten traffic.window instead, "
                     "but a shorter window has a higher peak, and so gives a larger fleet",
                     show::duration(kDefaultWindows * window)));
}

/// Without a JSON file among the outputs, the runs go to the one that `capacity.from` names. A piped plan has no folder
/// for that.
void add_default_runs_file(OutputWriter& output, const std::string& plan_path, const ResolvedConfig& pool) {
  const Strings from = list_of(pool.settings, "capacity.from"_key);
  const bool is_one_json_file =
      from.size() == 1 && from[0].ends_with(".json") && from[0].find_first_of("*?[") == std::string::npos;
  if (is_one_json_file && plan_path != "-" && output.find_json_file().empty()) {
    output.add_file((std::filesystem::path(plan_path).parent_path() / from[0]).string());
  }
}

int run_measure_command(Session& session, const MeasureFlags& flags) {
  MeasureJob job{.started = steady_seconds(),
                 .servers = openai::parse_servers(flags.urls, flags.headers, session.console.openai_key),
                 .replicas_behind_router = flags.replicas,
                 .model = flags.model};
  if (flags.replicas && flags.urls.size() > 1) {
    refuse("", "--replicas is the number of replicas behind one router, but you gave several URLs",
           "give only the router's URL, or leave --replicas out");
  }

  const ResolvedPlan plan = session.inputs.read_plan(flags.plan, flags.assignments, LoadPurpose::kMeasuring);
  const ResolvedConfig& pool = choose_pool(plan, flags.pool).base;
  const Workload workload = build_workload(pool);
  job.seconds = parse_time_flag(flags.time, workload.window);
  const MeasurementPreview preview = build_measurement_preview(job, workload, pool.inputs.slo);

  if (flags.dry_run) {
    session.output.drop_files();
    return session.output.deliver_report(preview_report(preview));
  }
  add_default_runs_file(session.output, flags.plan, pool);
  return measure_pool(session, job, pool, preview);
}

}  // namespace

Action define_measure_command(FlagParser& parser) {
  return make_action(parser, declare_measure_flags, run_measure_command);
}

}  // namespace capplan::cli
