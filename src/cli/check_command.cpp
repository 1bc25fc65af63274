#include <fmt/format.h>

#include "capplan/evidence/json.h"
#include "capplan/evidence/text_stream.h"
#include "capplan/plan/plan_edits.h"
#include "capplan/report/reports.h"
#include "cli/flags.h"
#include "cli/output_files.h"
#include "cli/prometheus_flags.h"

namespace capplan::cli {
namespace {

/// Every pool has to be of one date, because a plan has one `as_of`.
std::string updated_plan(Session& session, const CheckOptions& options, const Snapshot& plan, const Check& check) {
  std::vector<PlanEdit> edits;
  Strings behind = check.pools_not_checked;
  for (const PoolCheck& pool : check.pools) {
    if (pool.date != check.date) behind.push_back(pool.name);
    const bool moves_orders =
        std::ranges::any_of(pool.edits, [](const KeyChange& edit) { return is_under(edit.key, "fleet.on_order"_key); });
    for (const KeyChange& edit : pool.edits) {
      // A fleet that was only assumed must not become a stated one.
      if (edit.key == "fleet.in_service"_key && pool.fleet_is_assumed && !moves_orders) continue;
      edits.push_back({pool.name, edit.key, edit.new_value});
    }
  }
  if (!behind.empty())
    refuse(options.plan,
           fmt::format("--write would move as_of without actuals of that date for {}", listed_first(behind, 5)),
           "give actuals for every pool");
  return edited_plan(InputFile::at(options.plan), plan.plan, edits, session.machine());
}

}  // namespace

int check_command(Session& session, const CheckOptions& options) {
  if (options.actuals.empty() && options.prometheus.url.empty())
    refuse("", "there is nothing to check the plan against",
           "give actuals files or logs, or --prometheus URL with --from and --to");
  if (options.write && (options.plan == "-" || !options.assignments.empty() || session.output().verify ||
                        !document_kind(read_head(InputFile::at(options.plan))).empty()))
    refuse("", "--write changes a plan file, and takes no artifact, standard input, --set or --verify",
           "give the plan's YAML file");
  const Snapshot plan = session.snapshot(options.plan, options.assignments);
  std::vector<Observation> observations = read_actuals(session.files(options.actuals), plan.plan, session.machine());
  for (const Observation& one : observations) session.did_read(one.files_read);
  if (!options.prometheus.url.empty()) {
    const auto [server, request] = prometheus_query(session, options.prometheus);
    observations.push_back(read_prometheus(server, request.from, request.to, request.labels, plan.plan));
  }
  if (options.write && std::ranges::none_of(observations, [](const Observation& one) { return one.date.has_value(); }))
    refuse(options.plan, "--write needs the date of the actuals", "add as_of to an actuals file");
  const Check check = check_of(plan, by_period(std::move(observations)));
  const std::vector<std::pair<std::string, std::string>> contents = {
      {options.plan, options.write ? updated_plan(session, options, plan, check) : ""}};
  std::optional<OutputFiles> plan_file;
  if (options.write) plan_file.emplace(contents, Strings()).stage();
  const int code =
      session.deliver(check_report(check), check.verdict == Verdict::kTripped ||
                                               (session.output().strict && check.verdict == Verdict::kDrift));
  if (plan_file) {
    plan_file->commit();
    const bool is_refuted =
        std::ranges::any_of(check.pools, [](const PoolCheck& pool) { return pool.production.refuted_rps.has_value(); });
    session.tell(options.plan +
                 (is_refuted ? " has the edits, but still the capacity that production refutes" : " has the edits"));
  }
  return code;
}

}  // namespace capplan::cli
