#include "capplan/core/finding.h"

#include <algorithm>
#include <stdexcept>

namespace capplan {

std::span<const FindingCode> finding_codes() {
  static const std::vector<FindingCode> codes = [] {
    std::vector<FindingCode> all;
    for (const char* code : {"model-does-not-fit", "no-capacity", "over-budget", "capacity-refuted"})
      all.push_back({code, Severity::kError});
    for (const char* code : {"queueing-counted-twice",
                             "failure-counted-twice",
                             "median-for-mean",
                             "mix-mismatch",
                             "mix-unstated",
                             "capacity-not-remeasured",
                             "no-burst",
                             "node-loss-uncovered",
                             "stale-plan",
                             "traffic-unplanned",
                             "kv-bound",
                             "kv-tight",
                             "fleet-short",
                             "order-overdue",
                             "horizon-shorter-than-lead-time",
                             "closed-loop",
                             "sweep-not-monotonic",
                             "short-runs",
                             "short-log",
                             "log-gaps",
                             "rows-skipped",
                             "coarse-series",
                             "token-peak",
                             "autoscaler-too-slow",
                             "delivery-too-late",
                             "peak-below-mean",
                             "context-too-short",
                             "counted-in-each-pool",
                             "earlier-period-tripped",
                             "fixed-lengths",
                             "fewer-than-tested",
                             "measurement-unfinished",
                             "client-late"}) {
      all.push_back({code, Severity::kWarning});
    }
    for (const char* code :
         {"mix-lighter", "factor-without-reason", "factor-unused", "no-failure-margin", "raised-to-survive",
          "rounding-surplus", "cliff-not-reached", "low-utilization", "cache-upper-bound", "benchmark-caveat",
          "fleet-oversized", "actuals-caveat", "lengths-unknown"}) {
      all.push_back({code, Severity::kNote});
    }
    return all;
  }();
  return codes;
}

std::string_view name_of(Severity severity) {
  return severity == Severity::kError ? "error" : severity == Severity::kWarning ? "warning" : "note";
}

Finding finding(std::string_view code, std::string key, std::string message) {
  const auto codes = finding_codes();
  const auto known = std::ranges::find(codes, code, &FindingCode::code);
  if (known == codes.end()) throw std::logic_error("unlisted finding code " + std::string(code));
  return {.code = std::string(code), .severity = known->severity, .key = std::move(key), .message = std::move(message)};
}

void append(Findings& to, const Findings& more) { to.insert(to.end(), more.begin(), more.end()); }

void sort_by_severity(Findings& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& f) { return std::pair(!f.variant.empty(), f.severity); });
}

bool any_at_least(const Findings& findings, Severity least) {
  return std::ranges::any_of(findings, [&](const Finding& f) { return f.variant.empty() && f.severity <= least; });
}

}  // namespace capplan
