#include <fmt/format.h>

#include "capplan/io/json.h"
#include "capplan/io/text_stream.h"
#include "capplan/plan/plan_edits.h"
#include "capplan/report/reports.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"
#include "cli/flag_values.h"
#include "cli/output/file_lock.h"
#include "cli/prometheus_flags.h"

namespace capplan::cli {
namespace {

void check_plan_is_writable(const Session& session, const CheckOptions& options) {
  if (options.plan == "-" || is_stream(options.plan) || !options.assignments.empty() || session.output().verify ||
      !document_kind(read_head(InputFile::at(options.plan))).empty())
    refuse("", "--write changes a plan file, and takes no artifact, standard input, --set or --verify",
           "give the plan's YAML file");
}

/// Every period counts here, because the peak of an earlier one is written too.
void check_actuals_are_writable(const std::string& path, const std::vector<Observation>& observations) {
  if (std::ranges::none_of(observations, [](const Observation& one) { return one.date.has_value(); }))
    refuse(path, "--write needs the date of the actuals", "add as_of to an actuals file");
  for (const Observation& observation : observations) {
    for (const auto& [pool, actuals] : observation.pools) {
      if (!actuals.metrics || actuals.metrics->partial_because.empty()) continue;
      refuse(path,
             fmt::format("--write needs complete figures, and the reply from Prometheus may be partial: {}",
                         clipped(actuals.metrics->partial_because, 200)),
             "run it again when Prometheus answers in full, or leave out --write; the plan is unchanged");
    }
  }
}

void check_actuals_are_newest(const std::string& path, const ResolvedPlan& plan, MaybeDate date) {
  MaybeDate newest = plan.as_of;
  for (const ResolvedPool& pool : plan.pools) {
    for (const auto& [key, setting] : pool.base.settings) {
      if (is_under(key, "recent_peaks")) newest = std::max(newest, Date::parse(key.substr(key.find('.') + 1)));
    }
  }
  if (!date || date >= newest) return;
  refuse(path,
         fmt::format("the actuals end on {}, and --write would replace the newer figures of {} (in {}) with them",
                     date->text(), newest->text(), newest == plan.as_of ? "as_of" : "recent_peaks"),
         "give the latest actuals too, or leave out --write; the plan is unchanged");
}

/// Every pool has to be of one date, because a plan has one `as_of`.
std::vector<PlanEdit> collect_edits(const std::string& path, const Check& check) {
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
      if (edit.key == "capacity.refuted_rps"_key)
        edits.back().reason =
            fmt::format("observed in {}, up to {}", listed_first(check.sources, 3), show::date(check.date));
      if (edit.key != "traffic.from"_key) continue;
      for (std::string& log : std::get<Strings>(*edits.back().value)) log = path_for_plan(log, path);
    }
  }
  if (!behind.empty())
    refuse(path, fmt::format("--write would move as_of without actuals of that date for {}", listed_first(behind, 5)),
           "give actuals for every pool");
  return edits;
}

/// The plan is the user's own text and is saved as it is, so only what capplan adds to it is redacted.
std::vector<PlanEdit> redact_edits(std::vector<PlanEdit> edits, const Redactor& redactor) {
  for (PlanEdit& edit : edits) {
    edit.reason = redactor.redact(edit.reason);
    if (auto* text = edit.value ? std::get_if<std::string>(&*edit.value) : nullptr) *text = redactor.redact(*text);
  }
  return edits;
}

std::vector<Observation> read_observations(Session& session, const CheckOptions& options, const ResolvedPlan& plan) {
  std::vector<Observation> observations = read_actuals(session.files(options.actuals), plan, session.machine());
  for (const Observation& one : observations) session.did_read(one.files_read);
  if (!options.prometheus.url.empty()) {
    const auto [server, request] = prometheus_query(session, options.prometheus);
    observations.push_back(read_prometheus(server, request.from, request.to, request.labels, plan));
  }
  return observations;
}

int deliver_check(Session& session, const Check& check) {
  return session.deliver(check_report(check), check.verdict == Verdict::kTripped ||
                                                  (session.output().strict && check.verdict == Verdict::kDrift));
}

int check_and_write(Session& session, const CheckOptions& options) {
  const std::string& path = options.plan;
  check_plan_is_writable(session, options);
  const FileLock lock(path, [&] { session.tell("waiting for another run of capplan that is changing " + path); });
  std::string original = read_bytes(path);
  const Snapshot plan = session.snapshot(path);
  std::vector<Observation> observations = read_observations(session, options, plan.plan);
  check_actuals_are_writable(path, observations);
  const Check check = check_of(plan, by_period(std::move(observations)));
  check_actuals_are_newest(path, plan.plan, check.date);
  const std::vector<PlanEdit> edits = redact_edits(collect_edits(path, check), session.redactor());

  OutputFile update{.path = path, .updates = std::move(original)};
  // An edit that the user has made meanwhile would otherwise be reported as a fault of these edits.
  OutputFiles({update}, {}).check();
  update.text = edited_plan(InputFile::at(path), plan.plan, edits, session.machine());
  session.update_too(std::move(update));
  const int code = deliver_check(session, check);
  const bool is_refuted =
      std::ranges::any_of(check.pools, [](const PoolCheck& pool) { return pool.production.refuted_rps.has_value(); });
  session.tell(path + (is_refuted ? " has the edits. Its order is withheld, because production refutes its capacity"
                                  : " has the edits"));
  return code;
}

}  // namespace

int check_command(Session& session, const CheckOptions& options) {
  if (options.actuals.empty() && options.prometheus.url.empty())
    refuse("", "there is nothing to check the plan against",
           "give actuals files or logs, or --prometheus URL with --from and --to");
  if (options.write) return check_and_write(session, options);
  const Snapshot plan = session.snapshot(options.plan, options.assignments);
  return deliver_check(session, check_of(plan, by_period(read_observations(session, options, plan.plan))));
}

}  // namespace capplan::cli
