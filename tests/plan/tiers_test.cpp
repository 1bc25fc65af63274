// What a pool, a variant or --set inherits.
#include "capplan/plan/keys/fields.h"
#include "plan/plan_support.h"

namespace capplan::test {
namespace {

// 16 GB of weights leave an L4 about 23,000 tokens of 128 KiB, and a request may have 128,000.
const Strings kOnH100 = {"traffic.peak_rps: 100", "capacity.rps: 10", "replica: {gpu: H100, kv_tokens: 400000}",
                         "model: {weights: 16GB, layers: 32, kv_heads: 8, head_dim: 128, max_context: 128000}"};

std::string in_lines(const std::string& more) { return join(kOnH100, "\n") + "\n" + more; }
std::string on_one_line(const std::string& more) { return "{" + join(kOnH100, ", ") + ", " + more + "}"; }

}  // namespace

TEST_CASE("a key may have a name within a name") {
  Strings names;
  const auto overlap = [&](std::string_view path) {
    names.clear();
    return match_key_pattern("a.*.b.*.c", path, is_name, [&](std::string_view name) { names.emplace_back(name); });
  };
  CHECK(overlap("a.x.b") == KeyMatch::kSection);
  CHECK(overlap("a.x.b.y z.c") == KeyMatch::kNone);
  CHECK(overlap("a.x.b.y.c") == KeyMatch::kWhole);
  CHECK(names == Strings{"x", "y"});
}

TEST_CASE("a measured KV pool stays with the deployment that it was measured on") {
  CHECK(plan(in_lines("pools.small: {replica.gpu: L4, capacity.rps: 4}")).found("model-does-not-fit"));
  CHECK(plan(in_lines(""), {"replica.gpu=L4", "capacity.rps=4"}).found("model-does-not-fit"));
  for (const std::string change : {"replica.gpus=2", "model.kv_dtype=fp8", "replica.memory_utilization=80%"})
    CHECK(plan(in_lines(""), {change})["pools/0/kv/pool_is_estimate"] == true);
  for (const Strings& same : {Strings{"replica.gpu=h100"},
                              {"model.name=described"},
                              {"slo.ttft=1s"},
                              {"replica.gpus=1"},
                              {"replica.gpu=H200", "replica.kv_tokens=400000"}})
    CHECK(plan(in_lines(""), same)["pools/0/kv/pool_tokens"] == 400'000);
}

TEST_CASE("a key that only describes a pool's deployment is a change in a variant that inherits the KV pool") {
  for (const auto& [more, assignments, keeps] : std::vector<std::tuple<std::string, Strings, bool>>{
           {"scenarios.s: {slo.ttft: 1s}", {}, true},
           {"scenarios.s: {replica.gpus: 1}", {}, true},
           {"scenarios.s: {replica.gpus: 2}", {}, false},
           {"scenarios.s: {model.name: b}", {}, false},
           {"scenarios.s: {}", {"model.name=b"}, true},
           {"scenarios.s: {}", {"pools.default.scenarios.s.model.name=b"}, false},
           {"scenarios.s: {model.name: b}", {"model.name=b"}, true},
           {"scenarios.s: {replica.kv_tokens: 400000}", {"scenarios.s.model.name=b"}, true}}) {
    INFO(more << " " << join(assignments, " "));
    const ResolvedPlan loaded = load_plan(read_plan_text(in_lines(more)), read_assignments(assignments));
    CHECK(loaded.pools[0].scenarios[0].resolved.settings.contains("replica.kv_tokens") == keeps);
  }
}

TEST_CASE("line breaks do not decide what an option inherits") {
  for (const auto write : {in_lines, on_one_line}) {
    CHECK(plan(write("options.small: {replica: {gpu: L4, kv_tokens: 400000}, capacity.rps: 4}"))
              ["pools/0/options/small/replicas"] == 25);
    CHECK(plan(write("options.small: {replica.gpu: L4, capacity.rps: 4}"))["pools/0/options/small/ruled_out"] ==
          "does not fit");
  }
}

TEST_CASE("a fleet at the top level that several pools count gets a finding") {
  const std::string two_pools = kSmallPlan + "pools: {a: {}, b: {}}\n";
  CHECK(plan(two_pools + "fleet.in_service: 10").found("counted-in-each-pool"));
  CHECK_FALSE(plan(two_pools + "fleet.in_service: 0").found("counted-in-each-pool"));
  CHECK(plan(two_pools + "fleet.in_service: {value: 10, reason: each has ten}").found("counted-in-each-pool"));
  CHECK_FALSE(plan(two_pools + "fleet.in_service: 10", {"pools.b.fleet.in_service=3"}).found("counted-in-each-pool"));
}

}  // namespace capplan::test
