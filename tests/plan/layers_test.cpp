#include "plan/plan_support.h"

namespace capplan::test {

TEST_CASE("a stronger layer drops the rivals of its keys and what they make untrue") {
  const std::string mix = "capacity.other_mixes.a.rps=1";
  for (const auto& [weaker, stronger, stays] : std::vector<std::tuple<std::string, Strings, bool>>{
           {"traffic.peak_ratio=2", {"traffic.peak_rps=9"}, false},
           {"traffic.mean_rps=2", {"traffic.peak_rps=9"}, true},
           {"cost.extras.a.share=2%", {"cost.extras.a.per_month=9"}, false},
           {"cost.extras.a.share=2%", {"cost.extras.b.per_month=9"}, true},
           {"cost.gpu_hour=2", {"cost.purchase.per_gpu=9"}, false},
           {"cost.purchase.life_months=2", {"cost.gpu_hour=9"}, false},
           {"cost.gpu_hour=2", {"fleet.holdings.a.cost.purchase.per_gpu=9"}, true},
           {"traffic.median_prompt_tokens=2", {"traffic.mean_prompt_tokens=9"}, false},
           {"replica.gpu_memory=1GB", {"replica.gpu=H100"}, false},
           {"replica.gpu_memory=1GB", {"replica.gpu=unheard-of"}, true},
           {"traffic.burst=2", {"traffic=null"}, false},
           {mix, {"capacity.rps=2", "replica.gpus=2"}, false},
           {mix, {"capacity.rps=2"}, true},
           {mix, {"replica.gpus=2"}, true}}) {
    INFO(weaker << " under " << stronger[0]);
    Settings settings;
    apply_layer(settings, layer_from_assignments({weaker}), kPlanTier);
    apply_layer(settings, layer_from_assignments(stronger), kPoolTier);
    CHECK(settings.contains(split(weaker, '=')[0]) == stays);
  }
}

TEST_CASE("a value that is repeated keeps the tier that first gave it, and outdates nothing") {
  Settings settings;
  const Strings first = {"traffic.mean_prompt_tokens=9", "traffic.median_prompt_tokens=2", "replica.gpu=H100",
                         "capacity.rps=1"};
  apply_layer(settings, layer_from_assignments(first), kPlanTier);
  apply_layer(settings, layer_from_assignments({first[0], "replica.gpu=h100", "capacity.rps=2"}), kPoolTier);
  const auto history = [&](const char* key) {
    const Provenance& from = settings.at(key).from;
    return fmt::format("{} {} {}", from.tier, from.since, from.replaces);
  };
  CHECK(history("replica.gpu") == "1 0 false");
  CHECK(history("capacity.rps") == "1 1 true");
  CHECK(history("traffic.median_prompt_tokens") == "0 0 false");
}

TEST_CASE("each of the eight tiers wins over all the weaker ones") {
  const Strings prefixes = {"",           "pools.a.",           "",           "pools.a.",
                            "options.o.", "pools.a.options.o.", "options.o.", "pools.a.options.o."};
  std::string yaml = "capacity.rps: 1\npools.a.options.o.traffic.burst: 1\n";
  Strings assignments;
  for (int tier = kPlanTier; tier <= kSetPoolVariantTier; ++tier) {
    if (tier % 4 < 2) {
      yaml += fmt::format("{}traffic.peak_rps: {}\n", prefixes[tier], 10 + tier);
    } else {
      assignments.push_back(fmt::format("{}traffic.peak_rps={}", prefixes[tier], 10 + tier));
    }
    const ResolvedConfig option = load_plan_text(yaml, assignments).pools[0].options[0].resolved;
    CHECK(option.inputs.traffic.peak_rps == 10 + tier);
    CHECK(option.settings.at("traffic.peak_rps").from.tier == tier);
  }
}

TEST_CASE("a holding has the pool's deployment under its own keys") {
  const ResolvedConfig pool = small_pool_with({"cost.gpu_hour=2", "replica.kv_tokens=1000",
                                               "fleet.holdings.cheap={replicas: 1, cost.gpu_hour: 1}",
                                               "fleet.holdings.big={replicas: 1, replica.gpus: 2, capacity.rps: 9}"});
  const Named<Layer> layers = collect_holding_layers(pool.settings);
  const Settings cheap = build_holding_settings(pool.settings, layers.at("fleet.holdings.cheap"));
  CHECK((number_of(cheap, "cost.gpu_hour") == 1 && number_of(cheap, "capacity.rps") == 8));
  CHECK((cheap.contains("replica.kv_tokens") && !cheap.contains("traffic.peak_rps")));
  CHECK_FALSE(build_holding_settings(pool.settings, layers.at("fleet.holdings.big")).contains("replica.kv_tokens"));

  const auto& holdings = pool.inputs.fleet.holdings;
  CHECK((holdings.at("fleet.holdings.cheap").has_own_price && !holdings.at("fleet.holdings.cheap").has_own_kind));
  CHECK((holdings.at("fleet.holdings.big").has_own_kind && !holdings.at("fleet.holdings.big").has_own_price));

  const Settings option = layer_from_assignments({"fleet.in_service=3", "capacity.rps=1"}).settings;
  const Settings merged = replace_fleet(pool.settings, option);
  CHECK((number_of(merged, "fleet.in_service") == 3 && number_of(merged, "capacity.rps") == 8));
  CHECK(collect_holding_layers(merged).empty());
}

TEST_CASE("an option that repeats its pool's config keeps the measured KV pool") {
  const std::string model = "model.from: " + source_path("examples/from-files/config.json");
  const Ran ran = plan(
      "slo: {ttft: 1s, tpot: 50ms}\ntraffic: {peak_rps: 30, mean_prompt_tokens: 2000, mean_output_tokens: 250}\n"
      "capacity.rps: 6\nreplica: {gpus: 8, gpu: H100, kv_tokens: 60000}\ncost.gpu_hour: 3\n" +
      fmt::format("pools.a: {{{0}}}\noptions.same: {{{0}, cost.gpu_hour: 2}}", model));
  // Without the measured pool, 30 / 6 = 5 replicas would do.
  CHECK(ran.number("totals/replicas") > 5);
  CHECK(ran["pools/0/options/same/replicas"] == ran["totals/replicas"]);
}

TEST_CASE("a loaded plan has a name, a review a month on, and a shared budget only with several pools") {
  const ResolvedPlan single = load_plan_text(kSmallPlan, {"as_of=2026-01-31", "cost.max_per_month=5"});
  CHECK((single.name == "plan" && single.name_is_default && !single.has_pools && !single.max_per_month));
  CHECK(single.review == iso_day("2026-02-28"));

  const std::string two_pools = kSmallPlan + "name: x\npools: {east: {cost.max_per_month: 1}, west: {}}";
  const ResolvedPlan several = load_plan_text(two_pools, {"cost.max_per_month=5"});
  CHECK((several.name == "x" && several.has_pools && several.max_per_month == 5));
  CHECK(join_keys(errors_thrown_by([&] { load_plan_text(two_pools, {"pools.westt.traffic.scale=2"}); })) ==
        "pools.westt");
}

}  // namespace capplan::test
