// `capplan check` compares a plan with what happened, and with --write brings the plan file up to date.
#include "capplan/io/json.h"
#include "capplan/io/text_stream.h"
#include "capplan/report/reports.h"
#include "cli/commands/commands.h"
#include "cli/output/file_lock.h"
#include "cli/prometheus_flags.h"
#include "cli/tasks/plan_update.h"

namespace capplan::cli {
namespace {

struct CheckFlags {
  std::string plan;
  Strings assignments;
  Strings actuals;
  PrometheusFlags prometheus;
  bool write = false;
};

void declare_check_flags(FlagParser& parser, CheckFlags& flags) {
  parser.add_argument("PLAN", flags.plan, "A YAML plan, or the saved JSON plan that was signed").required();
  parser.add_argument("ACTUALS", flags.actuals, "What really happened: actuals files, request logs or saved profiles");
  add_prometheus_flags(parser, flags.prometheus);
  parser.add_switch("--write", flags.write,
                    "Edit the plan file to make the changes that the check lists, and keep its comments");
  add_set_flag(parser, flags.assignments);
  add_report_flags(parser, "check", "Exit with 1 if the actuals have drifted from the plan, or there is a warning");
  add_verify_flag(parser);
}

std::vector<Observation> read_observations(Session& session, const CheckFlags& flags, const ResolvedPlan& plan) {
  InputReader& inputs = session.inputs;
  std::vector<Observation> observations = read_actuals(inputs.open_files(flags.actuals), plan, inputs.make_machine());
  for (const Observation& observation : observations) inputs.note_paths_read(observation.files_read);

  if (!flags.prometheus.url.empty()) {
    const auto [server, request] = parse_prometheus_flags(flags.prometheus, session.console.prometheus_token);
    observations.push_back(read_prometheus(server, request.from, request.to, request.labels, plan));
  }
  return observations;
}

int deliver_check(Session& session, const CheckResult& check) {
  const bool drift_fails = session.output.options().strict && check.verdict == Verdict::kDrift;
  return session.output.deliver_report(check_report(check), check.verdict == Verdict::kTripped || drift_fails);
}

void check_plan_is_writable(const Session& session, const CheckFlags& flags) {
  const bool is_file = flags.plan != "-" && !is_stream(flags.plan);
  const bool has_clashing_flags = !flags.assignments.empty() || session.output.options().verify;
  if (is_file && !has_clashing_flags && read_document_kind(InputFile::at(flags.plan)).empty()) return;
  refuse("",
         "--write edits a plan file, so it cannot be used with a saved plan, standard input, --set or "
         "--verify",
         "give the plan's YAML file, without --set or --verify");
}

int check_and_write(Session& session, const CheckFlags& flags) {
  const std::string& path = flags.plan;
  check_plan_is_writable(session, flags);
  const FileLock lock(path,
                      [&] { session.progress.print("waiting for another run of capplan that is changing " + path); });
  std::string original_text = read_bytes(path);
  const Snapshot snapshot = session.inputs.read_plan_or_artifact(path);

  std::vector<Observation> observations = read_observations(session, flags, snapshot.plan);
  check_actuals_are_writable(path, observations);
  const CheckResult check = check_actuals(snapshot, group_into_periods(std::move(observations)));
  session.output.add_update(prepare_plan_update(session, path, std::move(original_text), snapshot.plan, check));

  const int exit_code = deliver_check(session, check);
  session.progress.print(describe_written_plan(path, check));
  return exit_code;
}

int run_check_command(Session& session, const CheckFlags& flags) {
  if (flags.actuals.empty() && flags.prometheus.url.empty()) {
    refuse("", "there is nothing to check the plan against",
           "give actuals files or logs, or --prometheus URL with --from and --to");
  }
  if (flags.write) return check_and_write(session, flags);

  const Snapshot snapshot = session.inputs.read_plan_or_artifact(flags.plan, flags.assignments);
  return deliver_check(session,
                       check_actuals(snapshot, group_into_periods(read_observations(session, flags, snapshot.plan))));
}

}  // namespace

Action define_check_command(FlagParser& parser) { return make_action(parser, declare_check_flags, run_check_command); }

}  // namespace capplan::cli
