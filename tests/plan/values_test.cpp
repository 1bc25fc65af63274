#include "capplan/plan/keys/values.h"

#include "plan/keys/leaf_reader.h"
#include "plan/plan_support.h"

namespace capplan::test {

TEST_CASE("each type of key parses its spellings, up to its bounds and no further") {
  using std::string;
  const std::optional<Value> refused;
  for (const auto& [key, text, value] : std::vector<std::tuple<string, string, std::optional<Value>>>{
           {"traffic.peak_rps", " 3k ", 3000.0},
           {"traffic.peak_rps", "0", refused},
           {"traffic.peak_rps", "1e15", 1e15},
           {"traffic.peak_rps", "2e15", refused},
           {"replica.gpus", "1", 1.0},
           {"replica.gpus", "4096", 4096.0},
           {"replica.gpus", "4097", refused},
           {"replica.gpus", "1.5", refused},
           {"traffic.prefix_cache_hit", "0%", 0.0},
           {"traffic.prefix_cache_hit", "100%", refused},
           {"slo.attainment", "100%", 1.0},
           {"slo.percentile", "p95", 95.0},
           {"slo.ttft", "2m", 120.0},
           {"fleet.lead_time", "2m", refused},
           {"fleet.lead_time", "3653d", 3653 * 86400.0},
           {"fleet.lead_time", "3654d", refused},
           {"autoscaling.cold_start", "25h", refused},
           {"model.weights", "2GiB", 2147483648.0},
           {"model.weights", "70B", refused},
           {"cost.gpu_hour", "$2.5", 2.5},
           {"model.kv_cache", "Yes", true},
           {"model.kv_cache", "off", false},
           {"model.kv_cache", "maybe", refused},
           {"as_of", "1970-01-01", string("1970-01-01")},
           {"as_of", "1969-12-31", refused},
           {"as_of", "2999-12-31", string("2999-12-31")},
           {"as_of", "3000-01-01", refused},
           {"factors.rounding", "Each_Step", string("each-step")},
           {"model.kv_dtype", "AUTO", string("bf16")},
           {"model.weight_dtype", "auto", refused},
           {"factors.redundancy", "2n", string("2N")},
           {"factors.redundancy", "none", string("N+0")},
           {"factors.redundancy", "n + 000002", string("N+2")},
           {"factors.redundancy", "N+1000000", refused},
           {"cost.currency", "eur", string("EUR")},
           {"cost.currency", "euro", refused},
           {"cost.currency", "e1r", refused},
           {"traffic.from", "a.csv", Strings{"a.csv"}},
           {"name", string(2000, 'x'), string(2000, 'x')},
           {"name", string(2001, 'x'), refused}}) {
    INFO(key << ": " << text);
    const ParsedValue parsed = parse_value(*find_key_spec(key), text);
    CHECK((parsed.value == value));
    CHECK(parsed.fix.empty() == value.has_value());
  }
  CHECK(parse_value(*find_key_spec("cost.gpu_hour"), "€3").sign == "€");
  CHECK(has(parse_value(*find_key_spec("model.weights"), "500M").fix, "model.parameters: 500M"));
  CHECK(parse_value(*find_key_spec("capacity.phase"), "prefil").fix == "did you mean prefill?");
}

TEST_CASE("a key describes its bounds, and shows a value in its own unit") {
  for (const auto& [key, description] :
       std::map<std::string, std::string>{{"traffic.peak_rps", "a number above 0"},
                                          {"fleet.gpus_per_node", "a whole number from 1 to 4,096"},
                                          {"model.max_context", "a whole number from 1"},
                                          {"slo.attainment", "a percentage above 0 and up to 100%"},
                                          {"actual.rejected", "a percentage from 0 and below 100%"},
                                          {"capacity.basis", "slo or throughput"},
                                          {"as_of", "a date"}}) {
    CHECK(describe_allowed_values(*find_key_spec(key)) == description);
  }
  for (const auto& [key, value, text] :
       std::vector<std::tuple<std::string, Value, std::string>>{{"model.weights", 141e9, "141GB"},
                                                                {"model.weights", 80 * kGiB, "80GiB"},
                                                                {"slo.attainment", 0.995, "99.5%"},
                                                                {"model.kv_cache", false, "false"},
                                                                {"traffic.by", Strings{"a", "b"}, "a, b"}}) {
    CHECK(show_value(key, value) == text);
  }
}

TEST_CASE("clamping and multiplying give only values that the key allows") {
  for (const KeySpec& field : key_table()) {
    if (!field.is_numeric()) continue;
    INFO(field.key);
    for (const double value : {-5.0, 0.0, 1.0, 2.6, 1e16}) CHECK(is_valid(field, clamp_to(field, value)));
  }
  CHECK(clamp_to(*find_key_spec("replica.gpus"), 2.6) == 3);
  CHECK_FALSE(is_valid(*find_key_spec("name"), true));
  CHECK_FALSE(is_valid(*find_key_spec("name"), 1.0));
  CHECK_FALSE(is_valid(*find_key_spec("name"), Strings{"a"}));
  CHECK_FALSE(is_valid(*find_key_spec("cost.currency"), std::string("eur")));

  Settings settings = layer_from_assignments({"slo.attainment=60%"}).settings;
  multiply_setting(settings, "slo.attainment", 2);
  multiply_setting(settings, "traffic.peak_rps", 2);
  CHECK(number_of(settings, "slo.attainment") == 1);
  CHECK(settings.size() == 1);
}

TEST_CASE("the long form of a value has a reason and a range around the value") {
  const auto read = [](const std::string& key, const std::string& yaml, Diagnostics& errors) {
    return read_leaf(*find_key_spec(key), key, {}, *parse_yaml(yaml, "p"), errors);
  };
  Diagnostics none;
  const Setting price = read("cost.gpu_hour", "{value: $3, low: 3, high: 4, reason: ' why '}", none).value();
  CHECK((price.value == Value(3.0) && price.low == 3 && price.high == 4));
  CHECK(price.reason + price.sign == "why$");
  CHECK(read("fleet.holdings.a.cost.gpu_hour", "{value: 3, high: 3}", none));
  CHECK(read("name", "{value: a, reason: " + std::string(2000, 'x') + "}", none));

  for (const auto& [key, yaml, fix] : std::vector<std::tuple<std::string, std::string, std::string>>{
           {"cost.gpu_hour", "{value: 3, high: 2}", "low ≤ value"},
           {"cost.gpu_hour", "{value: 3, low: 4}", "low ≤ value"},
           {"cost.gpu_hour", "{low: 4}", "{value: 3"},
           {"cost.gpu_hour", "{value: 3, value: 4}", "keep one"},
           {"cost.gpu_hour", "{value: 3, reasn: a}", "did you mean reason?"},
           {"cost.gpu_hour", "{value: 3,000,000}", "3_000_000"},
           {"cost.gpu_hour", "{value: 3, reason: a, b}", "whole value in quotes"},
           {"cost.gpu_hour", "[3]", "give it an amount"},
           {"capacity.refuted_rps", "{value: 3, low: 1}", "remove low"},
           {"traffic.from", "[]", "add an item"},
           {"name", "{value: a, reason: " + std::string(2001, 'x') + "}", "in quotes"}}) {
    INFO(yaml);
    Diagnostics errors;
    CHECK_FALSE(read(key, yaml, errors));
    REQUIRE(errors.size() == 1);
    CHECK(has(errors[0].fix, fix));
  }
}

}  // namespace capplan::test
