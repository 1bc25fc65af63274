#include "cli/tasks/plan_update.h"

#include <fmt/format.h>

#include <algorithm>

#include "capplan/plan/keys/fields.h"
#include "capplan/plan/plan_edits.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"

namespace capplan::cli {
namespace {

void check_actuals_are_newest(const std::string& path, const ResolvedPlan& plan, MaybeDate date) {
  MaybeDate newest = plan.as_of;
  for (const ResolvedPool& pool : plan.pools) {
    for (const auto& [key, setting] : pool.base.settings) {
      if (is_under(key, "recent_peaks")) newest = std::max(newest, Date::parse(key.substr(key.find('.') + 1)));
    }
  }

  if (!date || date >= newest) return;
  refuse(path,
         fmt::format("the actuals end on {}, so --write would replace the plan's newer figures of {} (in {}) with "
                     "older ones",
                     date->text(), newest->text(), newest == plan.as_of ? "as_of" : "recent_peaks"),
         "give the latest actuals too, or leave out --write; the plan is unchanged");
}

/// Every pool has to be of one date, because a plan has one `as_of`.
void check_every_pool_is_current(const std::string& path, const CheckResult& check) {
  constexpr size_t kMostPoolsNamed = 5;
  Strings outdated = check.pools_not_checked;
  for (const PoolCheck& pool : check.pools) {
    if (pool.date != check.date) outdated.push_back(pool.name);
  }

  if (outdated.empty()) return;
  refuse(path,
         fmt::format("--write would move as_of to a new date, but there are no actuals of that date for {}",
                     format_short_list(outdated, kMostPoolsNamed)),
         "give actuals for every pool");
}

/// A fleet that was only assumed must not become a stated one, unless orders are being moved into it.
bool should_write_fleet(const PoolCheck& pool) {
  const auto moves_order = [](const KeyChange& change) { return is_under(change.key, "fleet.on_order"_key); };
  return !pool.fleet_is_assumed || std::ranges::any_of(pool.edits, moves_order);
}

PlanEdit make_plan_edit(const std::string& path, const CheckResult& check, const PoolCheck& pool,
                        const KeyChange& change) {
  constexpr size_t kMostSourcesNamed = 3;
  PlanEdit edit{pool.name, change.key, change.new_value};
  if (change.key == "capacity.refuted_rps"_key) {
    edit.reason = fmt::format("observed in {}, up to {}", format_short_list(check.sources, kMostSourcesNamed),
                              show::date(check.date));
  }
  if (change.key == "traffic.from"_key) {
    for (std::string& log : std::get<Strings>(*edit.value)) log = path_for_plan(log, path);
  }
  return edit;
}

/// The plan is the user's own text and is saved as it is, so only what capplan adds to it is redacted.
PlanEdit redact_edit(PlanEdit edit, const Redactor& redactor) {
  edit.reason = redactor.redact(edit.reason);
  if (!edit.value) return edit;
  if (auto* text = std::get_if<std::string>(&*edit.value)) *text = redactor.redact(*text);
  return edit;
}

}  // namespace

void check_actuals_are_writable(const std::string& path, const std::vector<Observation>& observations) {
  constexpr size_t kLongestReasonShown = 200;
  if (std::ranges::none_of(observations, [](const Observation& period) { return period.date.has_value(); })) {
    refuse(path, "--write needs the date of the actuals", "add as_of to an actuals file");
  }

  for (const Observation& observation : observations) {
    for (const auto& [pool, actuals] : observation.pools) {
      if (!actuals.metrics || actuals.metrics->partial_data_warning.empty()) continue;
      refuse(path,
             fmt::format("--write needs complete figures, and the reply from Prometheus may be partial: {}",
                         truncate_text(actuals.metrics->partial_data_warning, kLongestReasonShown)),
             "run the check again when Prometheus returns complete data, or leave out --write; the plan is "
             "unchanged");
    }
  }
}

OutputFile prepare_plan_update(const Session& session, const std::string& path, std::string original_text,
                               const ResolvedPlan& plan, const CheckResult& check) {
  check_actuals_are_newest(path, plan, check.date);
  check_every_pool_is_current(path, check);

  std::vector<PlanEdit> edits;
  for (const PoolCheck& pool : check.pools) {
    for (const KeyChange& change : pool.edits) {
      if (change.key == "fleet.in_service"_key && !should_write_fleet(pool)) continue;
      edits.push_back(redact_edit(make_plan_edit(path, check, pool, change), session.redactor));
    }
  }
  for (const ClusterCheck& cluster : check.clusters) {
    for (const KeyChange& change : cluster.edits) edits.push_back({"", change.key, change.new_value});
  }

  // Without this check, an edit that the user has made meanwhile would be reported as a fault of these edits.
  OutputFile update{.path = path, .expected_text = std::move(original_text)};
  OutputFiles({update}, {}).check();
  update.text = apply_plan_edits(InputFile::at(path), plan, edits, session.inputs.make_machine());
  return update;
}

std::string describe_written_plan(const std::string& path, const CheckResult& check) {
  const auto is_refuted = [](const PoolCheck& pool) { return pool.production.refuted_rps.has_value(); };
  if (std::ranges::none_of(check.pools, is_refuted)) return path + " has been updated";
  return path +
         " has been updated. Its order is not ready to sign, because production shows that its "
         "capacity is too high";
}

}  // namespace capplan::cli
