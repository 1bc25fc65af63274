#include <fmt/format.h>

#include "capplan/report/reports.h"
#include "capplan/util/encoding.h"

namespace capplan {
namespace {

/// A spreadsheet would run a cell that starts like a formula.
std::string text_cell(const std::string& text) {
  std::string cell = printable(text);
  if (!cell.empty() && has("=+-@", cell.substr(0, 1))) cell.insert(0, "'");
  return cell.find_first_of(",;\"") == std::string::npos ? cell : "\"" + replaced(cell, "\"", "\"\"") + "\"";
}

std::string amount_cell(Maybe amount) { return amount ? fmt::format("{:.2f}", *amount) : ""; }

}  // namespace

std::string spend_csv(const PlanResult& plan) {
  std::string csv = "month,pool,holding,gpu,gpus,cost,cash,currency\n";
  for (size_t month = 0; month < plan.spend_by_month.size(); ++month) {
    for (const PoolResult& pool : plan.pools) {
      const std::vector<SpendMonth>& months = pool.schedule->spend.months;
      if (month >= months.size()) continue;
      for (const SpendLine& line : months[month].lines) {
        csv += fmt::format("{},{},{},{},{:.6g},{},{},{}\n", months[month].starts.text(), text_cell(pool.resolved.name),
                           text_cell(line.holding), text_cell(line.gpu), line.gpus, amount_cell(line.cost),
                           amount_cell(line.cash), plan.plan.currency);
      }
    }
  }
  return csv;
}

}  // namespace capplan
