#include "capplan/plan/keys/fields.h"
#include "plan/plan_support.h"

namespace capplan::test {

TEST_CASE("the key table knows keys, sections and the keys that a holding may override") {
  for (const auto& [path, is_key, holds_keys] :
       std::vector<std::tuple<std::string, bool, bool>>{{"traffic", false, true},
                                                        {"traffic.peak_rps", true, false},
                                                        {"traffic.where.a.b c", true, false},
                                                        {"events.a-1_b", false, true},
                                                        {"events.a b.date", false, false},
                                                        {"events." + std::string(64, 'a') + ".date", true, false},
                                                        {"events." + std::string(65, 'a') + ".date", false, false},
                                                        {"triggers.burst.below", true, false},
                                                        {"fleet.holdings.a.replica.gpu", true, false},
                                                        {"fleet.holdings.a.model.kv_dtype", true, false},
                                                        {"fleet.holdings.a.cost.gpu_hour", true, false},
                                                        {"fleet.holdings.a.cost.currency", false, false},
                                                        {"fleet.holdings.a.capacity.phase", false, false}}) {
    INFO(path);
    CHECK((find_key_spec(path) != nullptr) == is_key);
    CHECK(is_section(path) == holds_keys);
  }
  Strings names;
  find_key_spec("fleet.holdings.a.capacity.other_mixes.b.rps", &names);
  CHECK(names == Strings{"a", "b"});
  CHECK(split_holding_key("fleet.holdings.a.replica.gpu").holding() == "fleet.holdings.a");
  CHECK(split_holding_key("fleet.holdings.a.replicas").prefix.empty());
}

TEST_CASE("a suggestion prefers a slip in the same section, then part of a name, then another section") {
  for (const auto& [path, meant] :
       std::map<std::string, std::string>{{"trafic", "traffic"},
                                          {"traffic.peek_rps", "traffic.peak_rps"},
                                          {"factors.growth", "factors.monthly_growth"},
                                          {"cost.lead_time", "fleet.lead_time"},
                                          {"factors.monthly.growth", "factors.monthly_growth"},
                                          {"events.big.scal", "events.big.scale"},
                                          {"slo.attainmnt", "slo.attainment"},
                                          {"actual.spent", ""},
                                          {"traffic.zzzzzz", ""}}) {
    CHECK(suggest_key(path, kInPlan) == meant);
  }
  CHECK(suggest_key("actual.spent", kInActuals) == "actual.spend");
}

TEST_CASE("keys are ordered as in the table, with those of one name together") {
  const Strings ordered = {"as_of",          "traffic.peak_rps", "traffic.mean_rps", "events.a.date",
                           "events.a.scale", "events.b.date",    "cost.gpu_hour"};
  Settings settings;
  for (const std::string& key : ordered) settings[key] = {};
  CHECK(ordered_keys(settings) == ordered);
}

TEST_CASE("each key names the from key whose files give it a value") {
  const Settings with_log = layer_from_assignments({"replica.from=vllm.log"}).settings;
  for (const auto& [key, from] :
       std::map<std::string, std::string>{{"as_of", "traffic.from"},
                                          {"capacity.measured_with.prefix_cache_hit", "capacity.from"},
                                          {"capacity.other_mixes.a.rps", "capacity.other_mixes.a.from"},
                                          {"replica.gpu", "capacity.from"},
                                          {"replica.gpus", "replica.from"},
                                          {"fleet.holdings.a.replica.gpus", "fleet.holdings.a.capacity.from"}}) {
    CHECK(evidence_key_for(key, with_log) == from);
  }
}

TEST_CASE("settings are compared by value and looked up by section") {
  const Setting ab{Strings{"a", "b"}};
  const Setting ba{Strings{"b", "a"}};
  const Setting one{1.0};
  CHECK((is_same_value(&ab, &ba) && is_same_value(nullptr, nullptr)));
  CHECK_FALSE((is_same_value(&ab, &one) || is_same_value(&one, nullptr)));
  CHECK((is_under("cost.a", "cost") && is_under("cost", "cost") && !is_under("costs", "cost")));

  const Settings settings = small_pool_with({"monitoring.labels.a=[x, y]", "monitoring.gpu_labels.b=z"}).settings;
  CHECK(map_of(settings, "monitoring.labels") == std::map<std::string, Strings>{{"a", {"x", "y"}}});
  CHECK((is_stated(settings, "capacity.rps") && !is_stated(settings, "traffic.scale")));
  CHECK_FALSE(number_of(settings, "cost.currency"));
}

}  // namespace capplan::test
