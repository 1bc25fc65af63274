#include <fmt/format.h>

#include "capplan/core/encoding.h"
#include "capplan/report/exports.h"

namespace capplan {
namespace {

std::string from_line(const Strings& paths) {
  Strings quoted;
  for (const std::string& path : paths) quoted.push_back(double_quoted(path));
  return quoted.size() == 1 ? "  from: " + quoted[0] + "\n" : "  from:\n    - " + join(quoted, "\n    - ") + "\n";
}

std::string starter_traffic(const StarterEvidence& evidence) {
  if (evidence.logs.empty()) {
    return R"(traffic:  # TODO: these figures are made up. Type yours, or read request logs with `from: logs/`
  peak_rps: 30  # in the busiest five minutes
  mean_rps: 12
  mean_prompt_tokens: 1500
  mean_output_tokens: 300
)";
  }
  std::string text = "traffic:\n" + from_line(evidence.logs);
  for (const std::string& advice : evidence.log_advice) text += "  # TODO: " + printable(advice) + "\n";
  if (evidence.coarse)
    text += "  # burst: {value: 1.2, reason: ...}  # TODO: the busiest five minutes against the log's busiest step\n";
  return text;
}

std::string starter_capacity(const StarterEvidence& evidence) {
  if (!evidence.benchmarks.empty())
    return "capacity:  # the highest rate at which one replica met the SLO\n" + from_line(evidence.benchmarks);
  return R"(capacity:  # write this file with `capplan measure FILE --url URL -o capacity.json`, on one replica or a few
  from: capacity.json
)";
}

}  // namespace

std::string starter_plan(const StarterEvidence& evidence) {
  const std::string date = evidence.last_day
                               ? fmt::format("as_of: {}  # the last day of the logs", evidence.last_day->text())
                               : "# as_of: YYYY-MM-DD  # TODO: today, for the order date";
  const std::string model = evidence.configs.empty() ? "# model:\n#   from: config.json  # for the KV-cache check\n"
                                                     : "model:\n" + from_line(evidence.configs);
  const std::string replica =
      evidence.engine_logs.empty()
          ? "  gpus: 1  # TODO: the GPUs of the replica that is measured\n  # gpu: H100  # "
            "TODO: for the KV-cache check\n"
          : from_line(evidence.engine_logs) +
                "  # TODO: this log sets the GPU count. Check that it is from the replica that is measured\n";
  return fmt::format(R"(# A capplan plan. Run it with `capplan FILE`. Paths start at this file's folder.
# Each TODO is something that only you know. `capplan schema keys` lists every key.
capplan: 1
{}

slo:  # TODO: what you promise your users
  ttft: 1s  # time to the first token
  tpot: 60ms  # time per output token after that
  percentile: 99

{}
{}
{}
replica:
{}
factors:
  redundancy: {{value: N+1, reason: one replica may be down}}  # TODO: or zones, below
  rounding: once  # the fewest replicas that keep the promise
  # zones: {{value: 3, reason: keep the SLO when one zone is lost}}
  # forecast_error: {{value: 15%, reason: how far off earlier forecasts were}}
  # monthly_growth: {{value: 4%, reason: trend of the last two quarters}}
  # horizon_months: {{value: 4, reason: until the next order can arrive}}

fleet:
  # in_service: 4  # TODO: replicas that run today
  # lead_time: 12w  # TODO: from an order to serving on it

cost:
  # gpu_hour: 3.00  # TODO: your price
)",
                     date, starter_traffic(evidence), starter_capacity(evidence), model, replica);
}

}  // namespace capplan
