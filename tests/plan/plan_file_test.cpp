#include "capplan/plan/keys/values.h"
#include "support.h"

namespace capplan::test {

TEST_CASE("an error has its place and a caret and a fix") {
  CHECK(capplan({"-"}, kSmallPlan + "factors:\n  forcast_error: 15%\n").err ==
        "<stdin>:4:3: error: factors.forcast_error: unknown key\n"
        "  |   forcast_error: 15%\n"
        "  |   ^\n"
        "  fix: did you mean factors.forecast_error?\n");
}

TEST_CASE("one run reports every error") {
  const Ran ran = capplan(
      {"-"},
      "traffic: {peak_rps: .nan}\ncost: {gpu_hour: -3}\nfactors: {zones: 2, zones_lost: 2, monthly_growth: 4%}\n");
  CHECK(ran.code == kCouldNotBeDone);
  for (const char* key :
       {"traffic.peak_rps", "capacity.rps", "cost.gpu_hour", "factors.zones_lost", "factors.horizon_months"})
    CHECK(ran.says(key));
  CHECK_FALSE(ran.says("needs a peak"));
}

TEST_CASE("what YAML would misread is refused by name") {
  for (const auto& [yaml, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "empty"},
           {"{a: 1},", "second YAML document"},
           {kSmallPlan + "---\nname: b\n", "second YAML document"},
           {"traffic:\n\tpeak_rps: 3\n", "tab"},
           {kSmallPlan + "name: \"chat\nfactors: {zones: 3}\n", "quote"},
           {kSmallPlan + "name: 'a\nmodel.name: b'\n", "quote"},
           {"traffic: {requests_per_day: 3,000,000}", "comma"},
           {kSmallPlan + "factors.zones: {value: 3, reason: this, and that}", "comma"},
           {kSmallPlan + "capacity.rps: 9", "twice"},
           {kSmallPlan + "capacity: {basis: slo}", "twice"},
           {kSmallPlan + "cost:\n  gpu_hour:\n", "no value"},
           {"a: &a [*a]", "alias"},
           {kSmallPlan + "traffic.peak_ratio: 2", "two ways"},
           {kSmallPlan + "capplan: 2", "format 2"},
           {kSmallPlan + "cost.gpu_hour: €3", "EUR"},
           {kSmallPlan + "replica.gpu: A100", "catalogue"},
           {kSmallPlan + "factors.zones: {value: 3, low: 4}", "not between its low and its high"},
           {kSmallPlan + "capacity.phase: prefill", "decode"},
           {kSmallPlan + "events.a: {scale: 2}", "as_of"},
           {kSmallPlan + "<<<<<<< HEAD\n", "conflict"},
           {kSmallPlan + "pools: {a: {}, b: {cost.currency: EUR}}", "cannot be added"},
           {kSmallPlan + "actual.spend: 3", "actuals file"},
           {"traffic: {peak_rps: 1e9}\ncapacity: {rps: 1}", "ten million"},
           {"traffic: {peak_rps: 5, mean_rps: 9}\ncapacity: {rps: 1}", "below the mean"}}) {
    const Ran ran = capplan({"-"}, yaml);
    INFO(yaml << "\n" << ran.err);
    CHECK(ran.code == kCouldNotBeDone);
    CHECK(ran.says(cause));
    CHECK(ran.out.empty());
  }
}

TEST_CASE("a plan as people save it gives the same artifact") {
  const std::string clean = "traffic:\n  peak_rps: 30\ncapacity:\n  rps: 8\n";
  std::string utf16 = "\xFF\xFE";
  for (const char c : clean) utf16 += {c, '\0'};
  for (const std::string& yaml :
       Strings{"\xEF\xBB\xBF" + replace_all(clean, "\n", "\r\n"), replace_all(clean, "\n", "\r"), utf16,
               replace_all(clean, " ", "\xC2\xA0"), "---\n" + clean + "...\n", "# caf\xE9\n" + clean + "factors:\n",
               "{\n\t\"capacity\": {\"rps\": \"8\"},\n\t\"traffic.peak_rps\": 3e1\n}",
               "traffic: {<<: {peak_rps: 1}, peak_rps: 030}\ncapacity: {rps: {value: 8}}"}) {
    INFO(yaml);
    CHECK(plan(yaml).out == plan(clean).out);
  }
}

TEST_CASE("size and nesting and aliases have limits") {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i)
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  CHECK(capplan({"-"}, bomb).says("100,000"));
  CHECK(capplan({"-"}, std::string(100'000, '[')).says("nested more than 32"));
  CHECK(capplan({"-"}, "a: " + std::string(40, '[') + std::string(40, ']')).says("nested more than 32"));
  CHECK(capplan({"-"}, std::string(1'100'000, '#')).says("1 MiB"));
}

TEST_CASE("a later layer replaces an earlier way of saying the same thing") {
  const Ran ran = plan(chat_plan(), {"traffic.peak_rps=75", "factors.forecast_error=20%", "fleet=null"});
  CHECK(ran["pools/0/sizing/base"] == 10);
  CHECK(ran.number("pools/0/demand/mean_rps") == Approx(3e6 / 86400));
  CHECK(ran["pools/0/inputs/factors.forecast_error/reason"].is_null());
  CHECK_FALSE(ran["pools/0/inputs"].contains("fleet.in_service"));
  CHECK_FALSE(ran["pools/0/inputs"].contains("traffic.peak_hour_share"));
  CHECK(ran["pools/0/inputs/traffic.scale/origin"] == "default");
}

TEST_CASE("layers go from the top level through the pool and the scenario to the command line") {
  const std::string yaml = kSmallPlan +
                           "scenarios.slow: {capacity.rps: 2}\npools:\n  a:\n  b: {traffic.peak_rps: 80, "
                           "scenarios.own: {traffic.scale: 2}}\n";
  CHECK(plan(yaml)["totals/replicas"] == 14);
  CHECK(plan(yaml)["pools/a/sensitivity/slow/replicas"] == 15);
  CHECK(plan(yaml)["pools/b/sensitivity/own/replicas"] == 20);
  CHECK(plan(yaml, {"capacity.rps=10"})["pools/b/sizing/replicas"] == 8);
  CHECK(plan(yaml, {"capacity.rps=10"})["pools/b/sensitivity/slow/replicas"] == 40);
  CHECK(plan(yaml, {"pools.a.traffic.peak_rps=8"})["totals/replicas"] == 11);
  CHECK(plan(yaml, {"pools.b=null"})["totals/replicas"] == 4);
}

TEST_CASE("every default is valid and can be typed back as it is shown") {
  for (const KeySpec& field : key_table()) {
    if (field.default_text.empty()) continue;
    INFO(field.key);
    const auto value = parse_value(field, field.default_text).value;
    REQUIRE(value);
    CHECK(parse_value(field, show_value(field, *value)).value == value);
  }
}

}  // namespace capplan::test
