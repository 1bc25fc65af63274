#include "logs/rows/latencies.h"

#include "capplan/util/units.h"
#include "logs/rows/rows.h"

namespace capplan::logs {

Latencies latencies_of(const Cells& cells, Count micros, TimeReader& reader, double stated_unit, bool decimal_comma) {
  const auto duration = [&](const Cell& cell) -> Maybe {
    if (cell.text.empty()) return std::nullopt;
    const double unit = cell.binding->seconds_per_unit > 0 ? cell.binding->seconds_per_unit : stated_unit;
    const Maybe amount = read_amount(cell.text, decimal_comma, false).value;
    if (!amount && is_letter(cell.text.back())) return parse_duration(cell.text).value;
    return unit > 0 ? times(amount, unit) : std::nullopt;
  };
  const auto since = [&](const Cell& cell, Maybe start) -> Maybe {
    Count moment = 0;
    if (cell.text.empty() || reader.read(cell.text, 0, moment) != TimeReader::Outcome::kRead) return std::nullopt;
    return start <= static_cast<double>(moment) ? over(minus(moment, start), kMicros) : std::nullopt;
  };
  const bool is_end = cells[kTime].binding != nullptr && cells[kTime].binding->is_end;
  Latencies found{duration(cells[kTtftColumn]), duration(cells[kE2eColumn])};
  if (!found.e2e && !is_end) found.e2e = since(cells[kEnd], micros);
  const Maybe start = is_end ? minus(micros, times(found.e2e, kMicros)) : micros;
  if (!found.ttft && start) found.ttft = since(cells[kFirstToken], start);
  if (found.ttft == 0.0) found.ttft.reset();  // how some gateways write that an answer was not streamed
  if (found.e2e > kDay) found.e2e = kDay;
  return found;
}

std::vector<Metric> unseen_limits(const Slo& slo, const Lessons& lessons) {
  const std::array seen = {lessons.has_ttft, lessons.has_ttft && lessons.has_e2e && lessons.has_tokens, lessons.has_e2e,
                           false};
  std::vector<Metric> unseen;
  std::ranges::copy_if(kMetrics, std::back_inserter(unseen),
                       [&](Metric metric) { return slo.limits[metric] && !seen.at(metric); });
  return unseen;
}

void judge(const Row& row, const Cells& cells, const Latencies& latencies, const Slo& slo, ServiceRecord& record) {
  std::array<Maybe, 4> seen{};
  // An answer that came whole within the limit had its first token by then.
  seen[kTtft] = either(latencies.ttft, latencies.e2e <= slo.limits[kTtft] ? latencies.e2e : std::nullopt);
  seen[kE2e] = latencies.e2e;
  if (row.output > 1) seen[kTpot] = over(minus(latencies.e2e, latencies.ttft), row.output - 1);
  if (row.output == 0 || row.output == 1) seen[kTpot] = 0;

  Served one{.requests = 1,
             .with_prompt = row.prompt >= 0 ? 1 : 0,
             .uncached_tokens = static_cast<Count>(row.uncached()),
             .with_output = row.output >= 0 ? 1 : 0,
             .output_tokens = static_cast<Count>(row.generated()),
             .replicas = to_count(read_amount(cells[kReplicas].text, false, false).value.value_or(0))};
  bool is_known = true;
  for (const Metric metric : kMetrics) {
    if (!slo.limits[metric] || std::ranges::count(record.unseen, metric) > 0) continue;
    is_known = is_known && seen.at(metric);
    if (row.failed > 0 || exceeds(seen.at(metric).value_or(0), *slo.limits[metric]))
      one.missed = one.missed_limit.at(metric) = 1;
  }
  one.judged = is_known || one.missed > 0 ? 1 : 0;
  record.minutes[divide_down(row.second, 60)].add(one);
}

}  // namespace capplan::logs
