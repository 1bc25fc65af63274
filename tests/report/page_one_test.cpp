#include <sstream>

#include "support.h"

namespace capplan::test {
namespace {

Ran on_terminal(const Strings& arguments, const std::string& input) {
  std::istringstream in(input);
  std::ostringstream out;
  std::ostringstream err;
  Console console{.in = in, .out = out, .err = err, .out_is_terminal = true, .err_is_terminal = true};
  const int code = run(arguments, console);
  return {code, out.str(), err.str()};
}

Ran page_one_of(const std::string& yaml) { return capplan({"-", "--brief"}, yaml); }

/// Whether each text comes after the one before it.
bool are_in_order(const std::string& report, const Strings& texts) {
  size_t at = 0;
  for (const std::string& text : texts) at = report.find(text, at);
  return at != std::string::npos;
}

const std::string kPricedPlan = kSmallPlan + "cost: {gpu_hour: 2}\n";

}  // namespace

TEST_CASE("a terminal gets page one, and a pipe gets it at the head of everything") {
  const Ran brief = page_one_of(chat_plan());
  const Ran whole = capplan({"-"}, chat_plan());
  CHECK(whole.out.starts_with(brief.out));
  CHECK_FALSE(brief.says("Erlang"));
  CHECK_FALSE(brief.says("--full"));
  const Ran shown = on_terminal({"-"}, chat_plan());
  CHECK(shown.out.starts_with(brief.out));
  CHECK(shown.says("--full"));
  CHECK_FALSE(shown.says("Erlang"));
  CHECK(on_terminal({"-", "--full"}, chat_plan()).out == whole.out);
  CHECK(on_terminal({"-", "--format", "html"}, chat_plan()).says("Erlang"));
  CHECK(capplan_json({"-", "--brief"}, chat_plan()).out == plan(chat_plan()).out);
  CHECK(capplan({"-", "--brief", "--full"}, chat_plan()).code == kCouldNotBeDone);
}

TEST_CASE("the decision comes first, then the workings, then operations") {
  CHECK(are_in_order(capplan({"-"}, chat_plan()).out, {"Nothing to order now",
                                                       "Today's bill",
                                                       "**Demand**",
                                                       "**Capacity**",
                                                       "**Price**",
                                                       "## From demand to GPUs",
                                                       "## Demand against capacity",
                                                       "## What would cost most",
                                                       "Review on",
                                                       "## Contents",
                                                       "### What if",
                                                       "### Order schedule",
                                                       "### Cost",
                                                       "### Demand",
                                                       "### Memory",
                                                       "### Pooling",
                                                       "### Inputs",
                                                       "## Operations",
                                                       "### Admission",
                                                       "### Commands"}));
}

TEST_CASE("each entry of the contents leads to a heading of its own") {
  const std::string html = capplan({source_path("plans/fleet.yaml"), "--format", "html"}).out;
  std::set<std::string> anchors;
  for (size_t at = html.find("href=\"#"); at != std::string::npos; at = html.find("href=\"#", at + 1)) {
    const std::string anchor = html.substr(at + 7, html.find('"', at + 7) - at - 7);
    CHECK(anchors.insert(anchor).second);
    CHECK(has(html, fmt::format(" id=\"{}\"", anchor)));
  }
  // GitHub numbers a heading that comes again.
  CHECK(anchors.contains("what-if"));
  CHECK(anchors.contains("what-if-2"));
  CHECK(anchors.contains("pool-chat"));
}

TEST_CASE("a plan that cannot be signed says so first, and reads as no order") {
  const Ran over_budget = page_one_of(kSmallPlan + "cost: {gpu_hour: 2, max_per_month: 1000}\n");
  CHECK(are_in_order(over_budget.out, {"\n\n**Not ready to sign.** First settle this:", "As it stands"}));
  CHECK_FALSE(over_budget.says("**Order"));
  const Ran estimated = page_one_of(
      "traffic: {peak_rps: 30, mean_prompt_tokens: 4000, mean_output_tokens: 200}\n"
      "capacity: {rps: 8, measured_with: {mean_prompt_tokens: 1000, mean_output_tokens: 200}}\n");
  CHECK(are_in_order(estimated.out, {"**Not ready to sign.**", "`capplan measure PLAN", "Provisional:"}));
  CHECK_FALSE(estimated.says("**Order"));
  CHECK_FALSE(page_one_of(kPricedPlan).says("Not ready"));
}

TEST_CASE("page one has the money, and what is unknown is not 0") {
  // Four GPUs at $2 for 730 hours, of which two are in service.
  const Ran ran = page_one_of(kPricedPlan + "fleet: {in_service: 2}\n");
  CHECK(ran.says("Today's bill, a month: **$2,920**"));
  CHECK(ran.says("The planned month: **$5,840**"));
  CHECK(ran.says("A year at that rate: **$70,080**"));
  CHECK(ran.says("What it commits is unknown"));
  CHECK(page_one_of(kPricedPlan).says("**no fleet**"));
  CHECK(page_one_of(kSmallPlan).says("**Price**: unknown"));
  CHECK_FALSE(page_one_of(kSmallPlan).says("$0"));
}

TEST_CASE("the costliest changes are summed over the pools, each input once") {
  // Half as much again takes 6 for 4 and 12 for 8. A capacity of 5.6 takes 6 and 11. A GPU's month is $1,460.
  const Ran ran = page_one_of(kPricedPlan + "pools: {a: {}, b: {traffic.peak_rps: 60}}\n");
  CHECK(are_in_order(ran.out, {"- All traffic × 1.5: +$8,760 a month\n- Capacity 30% lower: +$7,300 a month\n"
                               "- GPU price 30% higher: +$5,256 a month\n"}));
}

TEST_CASE("an order that cannot wait is the decision, however near the horizon") {
  // Four GPUs at $2 for twelve months.
  const std::string shared =
      kSmallPlan + "as_of: 2026-10-01\ncost: {gpu_hour: 2, term_months: 12}\nfleet.lead_time: 12w\n";
  const std::string status = "fleet.holdings.old: {replicas: 4, ends: 2026-12-01}";
  const Ran alone = page_one_of(shared + status);
  CHECK(alone.says("**Order 4 replicas (4 GPUs) now.** The order commits $70,080"));
  CHECK(alone.says("short for 23 days"));
  CHECK(plan(shared + status)["orders/0/to_sign"] == true);
  const Ran several = page_one_of(shared + "pools: {a: {" + status + "}, b: {fleet.in_service: 4}}");
  CHECK(several.says("**Order 4 GPUs, starting now.** That commits $70,080."));
  CHECK(several.says("4 now (late)"));
  CHECK(several.says("a for 23 days"));
  const Ran late = page_one_of(
      shared +
      "pools: {a: {fleet: {in_service: 2, on_order.x: {replicas: 2, arrives: 2027-03-01}}}, b: {fleet.in_service: 4}}");
  CHECK(late.says("**Order 2 GPUs, starting now.**"));
  CHECK(late.says("2 now (late), until 2027-03-01"));
}

TEST_CASE("of many pools, page one keeps every one with an order") {
  std::string yaml = kSmallPlan + "pools:\n  small: {traffic.peak_rps: 1}\n";
  for (int i = 0; i < 7; ++i) yaml += fmt::format("  p{}: {{fleet.in_service: 4}}\n", i);
  CHECK(page_one_of(yaml).says("| small "));
  const Ran all_ordering = page_one_of(replace_all(yaml, "in_service: 4", "in_service: 3"));
  for (int i = 0; i < 7; ++i) CHECK(all_ordering.says(fmt::format("| p{} ", i)));
}

TEST_CASE("a pool that takes over from another is charted with that demand") {
  CHECK(page_one_of(kSmallPlan + "pools: {a: {fails_over_to: b}, b: {}}").says("8 of 8"));
}

TEST_CASE("page one tells of replicas beyond the plan") {
  CHECK(page_one_of(kPricedPlan + "fleet.in_service: 9").says("are 5 replicas more"));
}

TEST_CASE("page one says when the size rests on the benchmark's lengths") {
  const std::string yaml = kSmallPlan + "capacity.measured_with: {mean_prompt_tokens: 1000, mean_output_tokens: 200}\n";
  CHECK(page_one_of(yaml).says("The lengths of the requests are unknown"));
  CHECK_FALSE(page_one_of(yaml + "traffic.mean_prompt_tokens: 900").says("The lengths of the requests are unknown"));
}

TEST_CASE("demand and capacity are given with their files and dates") {
  const Ran ran = capplan({source_path("examples/from-files/complete.yaml"), "--brief"});
  CHECK(ran.says("observed over 1 week to 2026-09-30. Source: requests.csv.gz"));
  CHECK(ran.says("benchmarked on other traffic, undated. Source: results"));
}

TEST_CASE("any plan has a page one that the whole report starts with") {
  Random random(31);
  for (int i = 0; i < 25; ++i) {
    const std::string yaml = random.plan();
    INFO(yaml);
    const Ran brief = page_one_of(yaml);
    const Ran whole = capplan({"-"}, yaml);
    CHECK(whole.out.starts_with(brief.out));
    CHECK(brief.code == whole.code);
    CHECK(brief.says("When to plan again"));
    for (const char* nonsense : {"saves 0 GPUs", "costs 0 GPUs", "up to 0 GPUs", "| no end", " nan", " inf "})
      CHECK_FALSE(whole.says(nonsense));
  }
}

TEST_CASE("what holds for every what-if is said once") {
  const Ran flat = capplan({"-"}, kSmallPlan);
  CHECK_FALSE(flat.says("no end"));
  CHECK(flat.says("short now"));
  const Ran estimated = capplan({source_path("plans/mooncake-h200.yaml")});
  CHECK_FALSE(estimated.says("†"));
  CHECK(estimated.says("Every row is an estimate"));
}

TEST_CASE("a class named unknown keeps its column") {
  const Ran ran = capplan({"-"},
                          "traffic: {peak_rps: 30, classes: {unknown: {share: 100%, mean_prompt_tokens: 900, "
                          "mean_output_tokens: 90}}}\ncapacity: {rps: 8}\n");
  CHECK(ran.says("| Class "));
}

TEST_CASE("the hours of the day are scaled like the peak") {
  const Folder folder;
  std::string log = "time,requests\n";
  for (int i = 0; i < 288; ++i) log += fmt::format("{},600\n", 1'790'812'800 + 300 * i);
  const Ran ran = capplan({folder.write(
      "plan.yaml", "traffic: {from: " + folder.write("log.csv", log) + ", scale: 3}\ncapacity: {rps: 8}\n")});
  CHECK(ran.says("times the scale of 3, up to 6 requests/s"));
}

TEST_CASE("the cheapest split stands beside the same load, all committed") {
  const Folder folder;
  std::string log = "time,requests\n";
  for (int i = 0; i < 288; ++i) log += fmt::format("{},{}\n", 1'790'812'800 + 300 * i, i < 24 ? 11'700 : 2'700);
  const Ran ran = plan("traffic: {from: " + folder.write("log.csv", log) +
                       "}\ncapacity: {rps: 10}\nfactors: {monthly_growth: 10%, horizon_months: 12}\n"
                       "cost: {gpu_hour: 2, on_demand_gpu_hour: 4}\n");
  // 39 requests/s take four replicas today, whatever next year's fleet is.
  CHECK(ran.number("pools/0/autoscaling/purchase/all_committed_per_month") == 4 * 2 * 730);
}

TEST_CASE("JSON escapes what could steer a terminal or turn text round, and reads back the same") {
  const Ran ran = plan(kSmallPlan + R"(name: "a\u009b31m\u202eb\u200f\u2066é")");
  CHECK(has(ran.out, R"("a\u009b31m\u202eb\u200f\u2066é")"));
  CHECK(ran["name"] == Json::parse(R"("a\u009b31m\u202eb\u200f\u2066é")"));
}

}  // namespace capplan::test
