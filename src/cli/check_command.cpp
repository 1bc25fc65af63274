#include "capplan/plan/values.h"
#include "capplan/report/reports.h"
#include "cli/flags.h"

namespace capplan::cli {
namespace {

Date date_flag(const std::string& flag, const std::string& text) {
  if (text.empty())
    refuse("", "--prometheus needs " + flag, "give the first and the last day, like --from 2026-10-01 --to 2026-10-31");
  const ParsedValue parsed = parse_value(*find_field("as_of"_key), text);
  if (!parsed.value) refuse(Place::in_line(flag, 0, text, 0), parsed.problem, parsed.fix);
  return *Date::parse(std::get<std::string>(*parsed.value));
}

Observation from_prometheus(const Session& session, const CheckOptions& options, const ResolvedPlan& plan) {
  const Date from = date_flag("--from", options.from);
  const Date to = date_flag("--to", options.to);
  if (to < from || to - from > 400)
    refuse("", "--from and --to have to be in order, and at most 400 days apart", "check the two dates");
  const double timeout = duration_flag("--timeout", options.timeout);
  const Where labels = pairs_of(options.labels, "--label");
  for (const auto& [label, values] : labels) {
    if (!is_label_name(label))
      refuse(Place::in_line("--label", 0, label, 0), "a Prometheus label has letters, digits and _", "correct it");
  }
  return read_prometheus({options.prometheus, session.console().prometheus_token, std::min(timeout, kDay)}, from, to,
                         labels, plan);
}

}  // namespace

int check_command(Session& session, const CheckOptions& options) {
  if (options.actuals.empty() && options.prometheus.empty())
    refuse("", "there is nothing to check the plan against",
           "give actuals files or logs, or --prometheus URL with --from and --to");
  const Snapshot plan = session.snapshot(options.plan, options.assignments);
  std::vector<Observation> observations = read_actuals(session.files(options.actuals), plan.plan, session.machine());
  for (const Observation& one : observations) session.did_read(one.files_read);
  if (!options.prometheus.empty()) observations.push_back(from_prometheus(session, options, plan.plan));
  const Check check = check_of(plan, by_period(std::move(observations)));
  return session.deliver(check_report(check), check.verdict == Verdict::kTripped ||
                                                  (session.output().strict && check.verdict == Verdict::kDrift));
}

}  // namespace capplan::cli
