// The wording that several reports share.
#include "capplan/report/phrases.h"

#include "support.h"

namespace capplan::test {
namespace {

/// Checks that each phrase is the text beside it.
void check_phrases(const std::vector<std::pair<std::string, std::string>>& phrases) {
  for (const auto& [phrase, expected] : phrases) CHECK(phrase == expected);
}

Strings list_finding_lines(const Findings& findings, bool with_pool) {
  Document document;
  add_findings(document, findings, with_pool, "");
  Strings lines;
  for (const Text& item : std::get<List>(document.blocks.at(0)).items) lines.push_back(item.plain());
  return lines;
}

}  // namespace

TEST_CASE("fleets, SLOs, lengths and ranges are put into words") {
  const Slo limits{.limits = {1.0, 0.05}};
  check_phrases({{format_fleet(1, 8), "1 replica (8 GPUs)"},
                 {format_replica_hardware(8, "H100"), "8 × H100"},
                 {format_replica_hardware(1, ""), "1 GPU"},
                 {format_whole_money_change(1249.6, "USD"), "+$1,250"},
                 {format_whole_money_change(std::nullopt, "USD"), "unknown"},
                 {format_date_or_blank(Date{0}), "1970-01-01"},
                 {format_date_or_blank(std::nullopt), ""},
                 {format_slo(limits), "TTFT ≤ 1 s and TPOT ≤ 50 ms"},
                 {format_slo({.limits = {1.0}, .percentile = 99.9}), "TTFT ≤ 1 s at p99.9"},
                 {format_slo({.limits = {1.0}, .attainment = 0.99995}), "TTFT ≤ 1 s for 99.995% of requests"},
                 {format_mix({}), "unknown lengths"},
                 {format_mix({1500, 300, 0}), "1,500 prompt and 300 output tokens"},
                 {format_mix({10, std::nullopt, 0.5}), "10 prompt tokens (50% of the prompt cached)"},
                 {format_range("3", "3"), "3"},
                 {format_range("3", "5"), "3 to 5"},
                 {format_or_more("3"), "3 or more"},
                 {describe_missing_keys({"a"}).plain(), "This needs a."},
                 {describe_missing_keys({"a", "b", "c"}).plain(), "This needs a, b and c."},
                 {label_traffic_key("traffic.mean_rps"), "Mean, requests/s"},
                 {label_traffic_key("traffic.scale"), "traffic.scale"},
                 {format_traffic_value("traffic.prefix_cache_hit", 0.5), "50%"},
                 {format_traffic_value("traffic.peak_hour_share", 0.1), "10%"},
                 {format_traffic_value("traffic.peak_rps", 0.5), "0.5"}});
}

TEST_CASE("runways, orders and triggers are put into words") {
  const Order dated{.replicas = 2, .gpus = 4, .place_by = Date{0}};
  const Order bridge{.replicas = 2, .gpus = 4, .serves = {0, 30}, .bridges_until = Date{31}, .due_now = true};
  const auto describe_free_gpus = [](Count replicas, const Runway& runway) {
    return describe_free_gpu_use({.replicas_on_free_gpus = replicas, .without_free_gpus = runway}).plain();
  };
  const auto format_limit = [](Maybe limit) { return show::count(limit); };
  const std::string start = "Start 1 more replica on the free GPUs of your nodes";
  check_phrases(
      {{format_runway({.short_now = true, .months_left = 0}), "too small now"},
       {format_runway({}), "no limit"},
       {format_runway({.months_left = 4.66}), "4.7 months"},
       {format_runway({.months_left = 120}), "120 months"},
       {format_runway({.months_left = 120.1}), "over 10 years"},
       {format_order(dated, true), "2 replicas (4 GPUs) by 1970-01-01"},
       {format_order_deadline(dated, false), ""},
       {format_order_deadline({}, true), ""},
       {format_order(bridge, false), "2 replicas (4 GPUs) now, as a short rental until the delivery on 1970-02-01"},
       {describe_free_gpus(0, {}), ""},
       {describe_free_gpus(1, {}), start + "."},
       {describe_free_gpus(1, {.runs_out = Date{0}}), start + ", beginning by 1970-01-01."},
       {describe_free_gpus(1, {.short_now = true, .runs_out = Date{0}}), start + ", beginning now."},
       {format_trigger_bounds({.above = 9, .below = 2}, format_limit), "above 9 or below 2"},
       {format_trigger_bounds({.above = 9, .in_service = true, .below_in_service = 1}, format_limit), "below 1"}});
}

TEST_CASE("findings are labelled by their gravity, counted, and merged across pools") {
  const Findings findings = {{"a", Severity::kError, "p", "", "", "A", true},
                             {"b", Severity::kWarning, "p", "", "", "B", true},
                             {"b", Severity::kWarning, "q", "", "", "B", true},
                             {"b", Severity::kWarning, "q", "big", "", "B", true},
                             {"b", Severity::kNote, "", "", "", "C"}};
  CHECK(list_finding_lines(findings, true) == Strings{"Error (p): A (a)", "Blocks signing (p and q): B (b)",
                                                      "Warning (q, only with big): B (b)", "Note: C (b)"});
  CHECK(list_finding_lines(findings, false).at(2) == "Warning (only with big): B (b)");
  check_phrases({{describe_finding_counts(findings), "1 error, 2 warnings"},
                 {describe_finding_counts({findings[0]}), "1 error, no warnings"},
                 {describe_finding_counts({findings[3], findings[4]}), "no warnings"}});

  Document document;
  add_findings(document, {}, true);
  CHECK(document.blocks.empty());
  add_findings(document, findings, true);
  CHECK(std::get<Heading>(document.blocks.at(0)).text.plain() == "Findings");
}

TEST_CASE("only a finding that can be accepted says how to accept it") {
  CHECK(has(describe_obstacle({.code = "short-log"}).plain(), "accept.short-log"));
  CHECK(describe_obstacle({.code = "closed-loop", .message = "M"}).plain() == "M");
  CHECK(describe_obstacle({.code = "unheard-of", .message = "M"}).plain() == "M");
}

}  // namespace capplan::test
