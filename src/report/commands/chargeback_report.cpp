// The report of `capplan chargeback`: each tenant's part of a month's bill.
#include <fmt/format.h>

#include <algorithm>
#include "capplan/report/json_document.h"
#include "capplan/report/phrases.h"
#include "capplan/report/reports.h"
#include "capplan/util/show.h"
#include "report/csv_cells.h"

namespace capplan {
namespace {

constexpr size_t kMostTenantsShown = 100;

/// Adds up the tenants from `first` on as one.
TenantCharge sum_charges(const std::vector<TenantCharge>& tenants, size_t first, std::string name) {
  TenantCharge sum{.name = std::move(name)};
  for (size_t i = first; i < tenants.size(); ++i) {
    sum.usage_cost += tenants[i].usage_cost;
    sum.peak_cost += tenants[i].peak_cost;
    sum.cost += tenants[i].cost;
    sum.requests = plus(sum.requests, tenants[i].requests);
    sum.tokens = plus(sum.tokens, tenants[i].tokens);
  }
  return sum;
}

Table make_charges_table(const Chargeback& chargeback) {
  const auto cents = [&](double amount) { return show::money_in_cents(amount, chargeback.currency); };
  Table table{
      {"Name", ">Cost", ">% of the bill", ">For usage", ">For idle capacity", ">Per 1,000 requests", ">Per 1M tokens"}};
  const auto add_row = [&](const TenantCharge& tenant) {
    table.add({tenant.name, cents(tenant.cost), show::percent(safe_divide(tenant.cost, chargeback.bill)),
               cents(tenant.usage_cost), cents(tenant.peak_cost),
               show::money(tenant.per_1k_requests(), chargeback.currency),
               show::money(tenant.per_1m_tokens(), chargeback.currency)});
  };

  const std::vector<TenantCharge>& tenants = chargeback.tenants;
  for (size_t i = 0; i < std::min(tenants.size(), kMostTenantsShown); ++i) add_row(tenants[i]);
  if (tenants.size() > kMostTenantsShown) {
    const std::string others = show::plural(tenants.size() - kMostTenantsShown, "other");
    add_row(sum_charges(tenants, kMostTenantsShown, others + " (listed in the JSON and the CSV)"));
  }
  add_row(sum_charges(tenants, 0, "All"));
  table.rows.back().front() = say("**All**");
  return table;
}

Table make_billed_pools_table(const Chargeback& chargeback) {
  Table table{{"Pool", ">Bill", "GPUs billed", ">Utilization", "Length of the log", "Peak window"}};
  for (const BilledPool& pool : chargeback.pools) {
    table.add({pool.name, show::money_in_cents(pool.bill, chargeback.currency),
               pool.is_planned ? "planned" : "in service", show::percent(compute_billed_utilization(pool)),
               pool.log ? show::duration(pool.log->span_seconds) : "none",
               pool.log ? show::duration(pool.log->peak_window) + " from " + pool.log->moment(pool.peak.from) : ""});
  }
  return table;
}

Text describe_chargeback_limits(const Chargeback& chargeback) {
  Strings unbilled;
  Strings unassigned;
  for (const BilledPool& pool : chargeback.pools) {
    if (!pool.replicas && !pool.usage.empty()) unbilled.push_back(pool.name);
    if (pool.bill > 0 && pool.usage.empty()) unassigned.push_back(pool.name);
  }

  Text text =
      "The bill has two parts. The cost of the capacity that was used is split in proportion to each row's total work. "
      "The cost of the idle capacity is split in proportion to each row's work in the peak window, because the fleet "
      "is sized for the peak.";
  if (chargeback.pools[0].is_planned)
    text += say("**The plan has nothing in service, so this bill is for the planned GPUs.**");
  if (!unbilled.empty()) {
    text += say("**The plan has nothing in service for {}, so those requests are not charged here.**",
                format_list(unbilled, "or"));
  }
  if (!unassigned.empty()) {
    text +=
        say("**No log covers the requests of {}.** That part of the bill is not charged to anyone. It has its own row, "
            "with the name in brackets.",
            format_list(unassigned));
  }
  return text;
}

Json tenant_charge_json(const TenantCharge& tenant) {
  return {{"name", tenant.name},
          {"cost", tenant.cost},
          {"usage_cost", tenant.usage_cost},
          {"peak_cost", tenant.peak_cost},
          {"requests", rounded_json(tenant.requests)},
          {"tokens", rounded_json(tenant.tokens)},
          {"cost_per_1k_requests", rounded_json(tenant.per_1k_requests())},
          {"cost_per_1m_tokens", rounded_json(tenant.per_1m_tokens())}};
}

Json billed_pool_json(const BilledPool& pool) {
  return {{"name", pool.name},
          {"bill", rounded_json(pool.bill)},
          {"planned", pool.is_planned},
          {"utilization", rounded_json(compute_billed_utilization(pool))},
          {"peak_start", pool.log ? Json(pool.log->moment(pool.peak.from)) : Json()}};
}

std::string format_chargeback_csv(const Chargeback& chargeback) {
  const auto whole = [](Maybe value) { return value ? fmt::format("{:.0f}", *value) : ""; };
  const auto rate = [](Maybe value) { return value ? fmt::format("{:.6g}", *value) : ""; };
  std::string csv(kChargebackCsvHeader);
  for (const TenantCharge& tenant : chargeback.tenants) {
    csv += fmt::format("{},{},{},{},{},{},{},{},{}\n", format_csv_text(tenant.name), format_csv_amount(tenant.cost),
                       format_csv_amount(tenant.usage_cost), format_csv_amount(tenant.peak_cost),
                       whole(tenant.requests), whole(tenant.tokens), rate(tenant.per_1k_requests()),
                       rate(tenant.per_1m_tokens()), chargeback.currency);
  }
  return csv;
}

}  // namespace

Report chargeback_report(const Chargeback& chargeback) {
  const std::string verdict =
      fmt::format("The monthly bill of {}, split by {}", show::money_in_cents(chargeback.bill, chargeback.currency),
                  chargeback.column);
  Document document{.title = "Chargeback: " + chargeback.plan};
  document.summary = {say("**{}.**", verdict), describe_chargeback_limits(chargeback)};
  document.table(make_charges_table(chargeback));
  document.heading("The bill for each pool");
  document.table(make_billed_pools_table(chargeback));
  if (std::ranges::any_of(chargeback.pools, lacks_prefill_share)) {
    document.paragraph(
        say("The plan does not say how much of a replica's time goes to prompts. So capplan compares a tenant's prompt "
            "length and output length with the benchmark's, and charges by whichever ratio is higher. To count both "
            "lengths, set `capacity.prefill_share`, or run a second benchmark with different request lengths."));
  }
  add_findings(document, chargeback.findings, chargeback.pools.size() > 1);

  const Json json = {{"name", chargeback.plan},
                     {"currency", chargeback.currency},
                     {"by", chargeback.column},
                     {"bill", chargeback.bill},
                     {"pools", list_json(chargeback.pools, billed_pool_json)},
                     {"tenants", list_json(chargeback.tenants, tenant_charge_json)}};
  return {.document = std::move(document),
          .json = format_json_document("chargeback", json, chargeback.findings),
          .verdict = verdict,
          .findings = chargeback.findings,
          .csv = format_chargeback_csv(chargeback)};
}

}  // namespace capplan
