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
  CHECK(are_in_order(capplan({"-"}, chat_plan()).out,
                     {"Nothing to order now", "| Expected later", "## What it costs", "## How far to trust it",
                      "**Demand**", "**Capacity**", "**Price**", "## From demand to GPUs", "## The months ahead",
                      "## If things go differently", "## When to plan again", "## Contents", "### What if",
                      "### Order schedule", "### Cost", "### Demand", "### Pooling", "### Inputs", "## Operations"}));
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
  CHECK(are_in_order(over_budget.out, {"\n\n**Not ready to sign.** Resolve this first:", "As it stands"}));
  CHECK_FALSE(over_budget.says("**Order"));
  const Ran estimated = page_one_of(
      "traffic: {peak_rps: 30, mean_prompt_tokens: 4000, mean_output_tokens: 200}\n"
      "capacity: {rps: 8, measured_with: {mean_prompt_tokens: 1000, mean_output_tokens: 200}}\n");
  CHECK(are_in_order(estimated.out, {"**Not ready to sign.**", "`capplan measure PLAN", "Provisional:"}));
  CHECK_FALSE(estimated.says("**Order"));
  // A second reason not to sign must not read as a mere warning.
  const Ran twice = page_one_of(
      "traffic: {peak_rps: 30, mean_prompt_tokens: 4000, mean_output_tokens: 200}\ncost: {gpu_hour: 2, max_per_month: "
      "1}\n"
      "capacity: {rps: 8, measured_with: {mean_prompt_tokens: 1000, mean_output_tokens: 200}}\n");
  CHECK(twice.says("- **Blocks signing**: "));
  CHECK_FALSE(page_one_of(kPricedPlan).says("Not ready"));
}

TEST_CASE("page one has the money, and what is unknown is not 0") {
  // Four GPUs at $2 for 730 hours, of which two are in service.
  const Ran ran = page_one_of(kPricedPlan + "fleet: {in_service: 2}\n");
  CHECK(ran.says("Per month today: **$2,920**"));
  CHECK(ran.says("Per month as planned: **$5,840**"));
  CHECK(ran.says("Per year as planned: **$70,080**"));
  CHECK(ran.says("The commitment is unknown"));
  CHECK(page_one_of(kPricedPlan).says("**no fleet**"));
  CHECK(page_one_of(kSmallPlan).says("**Price**: unknown"));
  CHECK_FALSE(page_one_of(kSmallPlan).says("$0"));
}

TEST_CASE("page one has the unit costs that are really paid, and the rent that falls after the year") {
  // The four GPUs become eight on 2027-04-01, and the order for four arrives a day before that.
  const std::string yaml =
      "as_of: 2026-10-01\ntraffic: {peak_rps: 30, mean_rps: 10}\ncapacity: {rps: 8}\nfactors: {horizon_months: 9}\n"
      "events.launch: {date: 2027-04-01, scale: 2}\nfleet: {in_service: 4, lead_time: 30d}\n"
      "cost: {gpu_hour: 9, term_months: 12}\n";
  const Ran ran = page_one_of(yaml);
  CHECK(ran.has_row({"**To sign**", "4 GPUs", "2027-03-01", "2027-03-31", "12 months", "$315,360"}));
  // Today, $36 an hour buys 36,000 requests. The planned fleet would cost $2 for each 1,000 of them.
  CHECK(ran.says("you pay $1.00 today"));
  CHECK_FALSE(ran.says("$2.00"));
  CHECK(ran.says("In the month from 2027-09-01: **$52,560**"));
  // The year uses six months and one day of the order, at $26,280 a month: 315,360 - 26,280 × (6 + 1/31).
  CHECK(ran.says("$156,832 is paid after that period"));
}

TEST_CASE("page one shows the smaller order that one rounding gives, and only if there is one") {
  // (10 + 4) × 3 is 42, where 30 + 4 are enough. A GPU costs $17,520 a year.
  const std::string yaml =
      "as_of: 2026-10-01\ntraffic: {peak_rps: 100}\ncapacity: {rps: 10}\ncost: {gpu_hour: 2, term_months: 12}\n"
      "factors: {redundancy: N+4, horizon_months: 6}\nevents: {launch: {date: 2027-01-01, scale: 3}}\n";
  const Ran ran = page_one_of(yaml);
  CHECK(ran.says("**Order 42 GPUs now"));
  CHECK(ran.says("34 GPUs instead of 42, committing $140,160 less; the 12-month total is $140,160 less"));
  CHECK(ran.says("`factors.rounding: once`"));
  CHECK_FALSE(page_one_of(yaml + "factors.rounding: once").says("## Alternatives"));
  CHECK_FALSE(page_one_of(yaml + "fleet.in_service: 42").says("## Alternatives"));
}

TEST_CASE("the recommendation is the plan's own order, and a cheaper offer is a row below it") {
  const std::string yaml = kSmallPlan +
                           "as_of: 2026-10-01\ncost: {gpu_hour: 2, term_months: 12}\nfleet.in_service: 2\n"
                           "options: {cheap: {cost.gpu_hour: 1.5}, long: {cost: {gpu_hour: 1, term_months: 36}}}\n";
  const Ran ran = page_one_of(yaml);
  // Two GPUs for 8,760 hours. The long offer commits 18 months of the plan's own price.
  CHECK(are_in_order(ran.out, {"\n\n**Order 2 GPUs now, for 12 months, committing $35,040.**", "## Alternatives"}));
  CHECK(ran.says("see the better offer under Alternatives"));
  CHECK_FALSE(page_one_of(replace_all(yaml, "1.5", "2.5")).says("better offer"));
  CHECK(ran.has_row({"Offer cheap (ranked first)", "the 12-month total is $8,760 less", "commits $26,280 for 2 GPUs"}));
  CHECK(
      ran.has_row({"Offer long", "cheaper if needed for over 18 months", "commits $52,560 for 2 GPUs over 36 months"}));
}

TEST_CASE("the opening says what the first of several deadlines commits, and points to doubts") {
  // Each pool lacks one GPU, which commits $17,520. Only the first lacks it today.
  const std::string yaml = kSmallPlan + R"(as_of: 2026-10-01
cost: {gpu_hour: 2, term_months: 12}
factors.horizon_months: 6
fleet.lead_time: 4w
pools:
  a: {fleet.in_service: 3}
  b: {fleet.in_service: 4, events.launch: {date: 2027-02-01, scale: 1.25}}
)";
  const Ran ran = page_one_of(yaml);
  CHECK(ran.says("**Order 2 GPUs in steps, the first now, for 12 months, committing $35,040.**"));
  CHECK(ran.says("The first step commits $17,520."));
  CHECK_FALSE(page_one_of(kPricedPlan).says("below before you sign"));
  CHECK(page_one_of(kPricedPlan + "factors.target_utilization: 70%").says("Read the warnings below before you sign"));
  CHECK(capplan({source_path("plans/agents.yaml"), "--brief"}).says("Read the accepted risks below before you sign"));
}

TEST_CASE("faster GPUs under contract explain why the fleet has fewer than the plan") {
  // The one fast replica does the work of two, so two more make the four.
  CHECK(page_one_of(kPricedPlan + "fleet.holdings.fast: {replicas: 1, capacity.rps: 16}")
            .says("You will have 3 GPUs instead"));
}

TEST_CASE("an offer with another term is called cheaper only if it is") {
  const auto page_with = [](const std::string& cost) {
    return page_one_of(kSmallPlan + "as_of: 2026-10-01\ncost: {gpu_hour: 2, term_months: 12}\nfleet.in_service: 2\n" +
                       "options.x.cost: " + cost);
  };
  CHECK(page_with("{gpu_hour: 2.5, term_months: 3}").has_row({"Offer x", "25% more per month"}));
  CHECK(page_with("{gpu_hour: 1.5, term_months: 3}").has_row({"Offer x", "25% less per month"}));
  CHECK(page_with("{gpu_hour: 2.5, term_months: 36}").has_row({"Offer x", "25% more per month"}));
  // The price of a GPU is the rent of ten months.
  CHECK(page_with("{purchase: {per_gpu: 14600, life_months: 36}}")
            .has_row({"Offer x", "cheaper if needed for over 10 months, before running costs"}));
}

TEST_CASE("an offer that wins by arriving sooner says so") {
  const Ran ran = page_one_of(kSmallPlan +
                              "as_of: 2026-10-01\ncost: {gpu_hour: 2, term_months: 12}\n"
                              "fleet: {in_service: 2, lead_time: 8w}\noptions.fast.fleet.lead_time: 1w\n");
  CHECK(ran.says("Offer fast (ranked first)"));
  CHECK(ran.says("too small for 7 days instead of 56"));
}

TEST_CASE("the spend in text has every month, even one between two quarters") {
  // The contract ends after one month, and its replacement takes two to arrive.
  const Ran ran = page_one_of(
      kPricedPlan + "as_of: 2026-10-01\nfleet: {lead_time: 61d, holdings.a: {replicas: 4, ends: 2026-11-01}}");
  CHECK(ran.says("█_██████████  $0 to $5,840"));
}

TEST_CASE("a plan without a date has its order's replicas and monthly cost in the workings") {
  CHECK(capplan({"-"}, kPricedPlan + "replica.gpus: 2\nfleet.in_service: 1").has_row({"3", "6", "$8,760"}));
}

TEST_CASE("a step has enough digits to show what it rounds up to") {
  const std::string yaml = "traffic: {peak_rps: 100}\ncapacity: {rps: 10}\nfactors.forecast_error: ";
  CHECK(page_one_of(yaml + "10.002%").says(" 11.0002 |"));
  CHECK(page_one_of(yaml + "10%").has_row({"Forecast error", "× 1.1", "11"}));
}

TEST_CASE("the size is called an estimate only where the lengths change it") {
  const auto page_for = [](const std::string& peak) {
    return page_one_of("traffic: {peak_rps: " + peak +
                       ", mean_prompt_tokens: 1010, mean_output_tokens: 200}\n"
                       "capacity: {rps: 8, measured_with: {mean_prompt_tokens: 1000, mean_output_tokens: 200}}\n");
  };
  // At 8 / 1.01 requests/s, a peak of 30 still takes 4 replicas, and a peak of 32 takes 5.
  CHECK_FALSE(page_for("30").says("is an estimate"));
  CHECK(page_for("32").says("The size is an estimate (5 or more replicas)"));
}

TEST_CASE("page one spells out the SLO, and gives output tokens beside requests") {
  const Ran ran = page_one_of(
      "slo: {ttft: 1s, tpot: 50ms, attainment: 95%}\ncapacity: {rps: 8}\n"
      "traffic: {peak_rps: 30, mean_prompt_tokens: 1000, mean_output_tokens: 200}\n");
  CHECK(ran.says("latency target (SLO): the first token within 1 s (TTFT)"));
  CHECK(ran.says("30 requests/s (6,000 output tokens/s)"));
  CHECK(ran.says("8 requests/s (1,600 output tokens/s)"));
  CHECK(ran.says("1,000 prompt and 200 output tokens"));
}

TEST_CASE("the chart marks where an order overlaps the contract that it replaces") {
  const std::string yaml = kPricedPlan + "as_of: 2026-10-01\nfactors.horizon_months: 12\nfleet.lead_time: 4w\n";
  const auto html_of = [](const std::string& text) { return capplan({"-", "--brief", "--format", "html"}, text); };
  const Ran renewed = html_of(yaml + "fleet.holdings.old: {replicas: 4, ends: 2027-05-01}");
  CHECK(renewed.says(">overlap<"));
  CHECK(renewed.says("Spend per month"));
  CHECK_FALSE(html_of(yaml + "fleet.in_service: 2").says("overlap"));
  CHECK(capplan({source_path("plans/platform.yaml"), "--brief", "--format", "html"}).says(">overlap<"));
}

TEST_CASE("page one has the GPUs that it takes to add up the planned fleet") {
  // Each pool needs four replicas of two GPUs. Of the 16, 10 are there and 2 are coming, but 6 leave.
  const Ran ran = page_one_of(kPricedPlan + R"(as_of: 2026-10-01
replica.gpus: 2
factors.horizon_months: 6
pools:
  a: {fleet.holdings.old: {replicas: 3, ends: 2027-02-01}}
  b: {fleet: {in_service: 2, on_order.x: {replicas: 1, arrives: 2026-10-02}}}
)");
  CHECK(ran.says("You have 10 GPUs today, and 2 on order. Your contracts for 6 GPUs end on 2027-02-01."));
  CHECK(ran.says("The plan needs 8 replicas (16 GPUs) in 2 pools to last until 2027-04-01"));
}

TEST_CASE("the workings have one Erlang C table, with a row for each pool") {
  const std::string report = capplan({"-"}, kSmallPlan + "pools: {a: {}, b: {traffic.peak_rps: 64}}\n").out;
  CHECK(report.find("### Pooling") == report.rfind("### Pooling"));
  CHECK(are_in_order(report, {"### Pooling", "| **a** ", " 3.75 |", "| **b** ", " 8 |", "## Pool a"}));
}

TEST_CASE("a key that is said to have no effect changes no result") {
  const std::string yaml =
      kPricedPlan + "as_of: 2026-10-01\nfleet.in_service: 2\nmodel: {layers: 32, kv_heads: 8, head_dim: 128}\n";
  const auto results_of = [](const Ran& ran) {
    Json pool = ran["pools/0"];
    // The Erlang C table is only for comparison.
    for (const char* echo : {"inputs", "pooling"}) pool.erase(echo);
    return pool;
  };
  const Ran plain = plan(yaml);
  CHECK_FALSE(plain.says("factor-unused"));
  for (const std::string line :
       {"cost.spot_gpu_hour: 1", "cost.on_demand_gpu_hour: 5", "autoscaling.signal: completed", "fleet.router: sticky",
        "replica.kv_offload.size: 100GB", "factors.zones_lost: 0", "factors.max_wait_probability: 1%"}) {
    INFO(line);
    const Ran ran = plan(yaml + line);
    CHECK(ran.says(split(line, ':')[0] + " does not change"));
    CHECK(results_of(ran) == results_of(plain));
  }
}

TEST_CASE("the costliest changes are summed over the pools, each input once") {
  // Half as much again takes 6 for 4 and 12 for 8. A capacity of 5.6 takes 6 and 11. A GPU's month is $1,460.
  const Ran ran = page_one_of(kPricedPlan + "pools: {a: {}, b: {traffic.peak_rps: 60}}\n");
  CHECK(are_in_order(ran.out, {"the **monthly cost** would rise:", "- All traffic × 1.5: +$8,760\n",
                               "- Capacity per replica 30% lower: +$7,300\n", "- GPU price 30% higher: +$5,256\n"}));
}

TEST_CASE("an order that cannot wait is the decision, however near the horizon") {
  // Four GPUs at $2 for twelve months.
  const std::string shared =
      kSmallPlan + "as_of: 2026-10-01\ncost: {gpu_hour: 2, term_months: 12}\nfleet.lead_time: 12w\n";
  const std::string status = "fleet.holdings.old: {replicas: 4, ends: 2026-12-01}";
  const Ran alone = page_one_of(shared + status);
  CHECK(alone.says("**Order 4 GPUs now, for 12 months, committing $70,080.**"));
  CHECK(alone.says("too small for 23 days: 2026-12-01 to 2026-12-23"));
  // The order was due on 2026-09-07, before the plan was made, and that date is of no use to anybody.
  CHECK_FALSE(capplan({"-"}, shared + status).says("2026-09-"));
  CHECK(plan(shared + status)["orders/0/to_sign"] == true);
  const Ran several = page_one_of(shared + "pools: {a: {" + status + "}, b: {fleet.in_service: 4}}");
  CHECK(several.has_row({"**To sign**", "a", "4 GPUs", "now (late)", "2026-12-24", "12 months", "$70,080"}));
  CHECK(several.says("a for 23 days"));
  const Ran late = page_one_of(
      shared +
      "pools: {a: {fleet: {in_service: 2, on_order.x: {replicas: 2, arrives: 2027-03-01}}}, b: {fleet.in_service: 4}}");
  CHECK(late.says("**Rent 2 GPUs now, until the delivery on 2027-03-01"));
  CHECK(late.has_row({"2 GPUs", "now (late)", "2026-12-24", "until 2027-03-01"}));
}

TEST_CASE("of many pools, page one keeps every order") {
  std::string yaml = kSmallPlan + "pools:\n  small: {traffic.peak_rps: 1}\n";
  for (int i = 0; i < 7; ++i) yaml += fmt::format("  p{}: {{fleet.in_service: 4}}\n", i);
  CHECK(page_one_of(yaml).has_row({"**To sign**", "small", "1 GPU"}));
  const Ran all_ordering = page_one_of(replace_all(yaml, "in_service: 4", "in_service: 3"));
  for (int i = 0; i < 7; ++i) CHECK(all_ordering.has_row({"**To sign**", fmt::format("p{}", i), "1 GPU"}));
}

TEST_CASE("a pool that takes over from another is charted with that demand") {
  CHECK(page_one_of(kSmallPlan + "pools: {a: {fails_over_to: b}, b: {}}").says("8 / 8"));
}

TEST_CASE("page one tells of replicas beyond the plan") {
  CHECK(page_one_of(kPricedPlan + "fleet.in_service: 9").says("You pay for 5 replicas more"));
  CHECK(page_one_of(kPricedPlan + "pools: {a: {fleet.in_service: 6}, b: {}}")
            .says("2 replicas more than it needs in a."));
}

TEST_CASE("page one says when the size rests on the benchmark's lengths") {
  const std::string yaml = kSmallPlan + "capacity.measured_with: {mean_prompt_tokens: 1000, mean_output_tokens: 200}\n";
  CHECK(page_one_of(yaml).says("The lengths of the requests are unknown"));
  CHECK_FALSE(page_one_of(yaml + "traffic.mean_prompt_tokens: 900").says("The lengths of the requests are unknown"));
}

TEST_CASE("demand and capacity are given with their files and dates") {
  const Ran ran = capplan({source_path("examples/from-files/complete.yaml"), "--brief"});
  CHECK(ran.says("taken from a log of 1 week up to 2026-09-30 (source: requests.csv.gz)"));
  CHECK(ran.says("benchmarked on other traffic, undated (source: results)"));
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
    for (const char* nonsense : {"saves 0 GPUs", "costs 0 GPUs", "up to 0 GPUs", "| no limit", " nan", " inf "})
      CHECK_FALSE(whole.says(nonsense));
  }
}

TEST_CASE("a change of price has one size, even where the log's heaviest window is an estimate") {
  const Ran ran = capplan({source_path("examples/from-files/complete.yaml")});
  // 22 GPUs at $2.80 for 730 hours, and 30% of that.
  CHECK(ran.has_row({"GPU price 30% higher", "22", "22", "+$13,490"}));
  CHECK(ran.has_row({"Outputs twice as long (†)", "22 to 38"}));
}

TEST_CASE("what holds for every what-if is said once") {
  const Ran flat = capplan({"-"}, kSmallPlan);
  CHECK_FALSE(flat.says("no limit"));
  CHECK(flat.says("too small now"));
  const Ran estimated = capplan({source_path("plans/mooncake-h200.yaml")});
  CHECK_FALSE(estimated.says("†"));
  CHECK(estimated.says("In every row, as in the plan, the capacity is estimated"));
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
  CHECK(ran.says("multiplied by the scale of 3. The tallest bar is 6 requests/s"));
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
