// The JSON of `capplan diff`. Money keeps its cents, so that the causes add up to the totals exactly.
#include "capplan/report/json_document.h"
#include "report/commands/diff_parts.h"

namespace capplan::diff_parts {
namespace {

Json moved_json(const ComparedTotal& amount) {
  return {{"old", exact_json(amount.old_value)},
          {"new", exact_json(amount.new_value)},
          {"change", exact_json(amount.change())}};
}

Json diff_totals_json(const Diff& diff) {
  return {{"replicas", moved_json(diff.replicas)},
          {"gpus", moved_json(diff.gpus)},
          {"cost_per_month", moved_json(diff.cost_per_month)},
          {"bill_per_month", moved_json(diff.bill_per_month)},
          {"spend", moved_json(diff.spend)},
          {"commitment", moved_json(diff.commitment)},
          {"next_commitment", moved_json(diff.next_commitment)}};
}

Json remark_json(const Remark& remark) {
  return {{"pool", text_json(remark.pool)},
          {"what", remark.what},
          {"old", text_json(remark.old_text)},
          {"new", text_json(remark.new_text)}};
}

Json pool_change_json(const std::string& pool, const KeyChange& change) {
  Json json = {{"pool", pool}};
  json.update(key_change_json(change));
  return json;
}

Json cause_json(const Cause& cause) {
  Json json = pool_change_json(cause.pool, cause.change);
  json["replicas"] = rounded_json(cause.replicas);
  json["gpus"] = rounded_json(cause.gpus);
  json["cost_per_month"] = exact_json(cause.cost_per_month);
  json["bill_per_month"] = exact_json(cause.payments.bill_per_month);
  json["spend"] = exact_json(cause.payments.spend);
  json["commitment"] = exact_json(cause.payments.commitment);
  json["next_commitment"] = exact_json(cause.payments.next_commitment);
  json["with"] = list_json(cause.with, key_change_json);
  return json;
}

}  // namespace

std::string format_diff_json(const Diff& diff, const std::string& breach) {
  const Json at_old_mix = {{"gpus", rounded_json(diff.gpus_at_measured_mix)},
                           {"cost_per_month", rounded_json(diff.cost_at_measured_mix)}};
  Json weakened = Json::array();
  for (const auto& [pool, change] : diff.weakened) weakened.push_back(pool_change_json(pool, change));

  Json body = {{"name", diff.name},
               {"currency", diff.currency},
               {"changed", diff.changed()},
               {"totals", diff_totals_json(diff)},
               {"at_old_mix", at_old_mix},
               {"freed_gpus", diff.freed_gpus},
               {"breach", text_json(breach)},
               {"causes", list_json(diff.causes, cause_json)},
               {"weakened", weakened},
               {"dates", list_json(diff.dates, remark_json)},
               {"other_changes", list_json(diff.remarks, remark_json)},
               {"unchanged_inputs", diff.unchanged_inputs},
               {"resolved_findings", findings_json(diff.resolved)}};
  return format_json_document("diff", std::move(body), diff.findings);
}

}  // namespace capplan::diff_parts
