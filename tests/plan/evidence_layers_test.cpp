#include "capplan/plan/evidence/evidence_layers.h"

#include "capplan/plan/keys/values.h"
#include "plan/plan_support.h"

namespace capplan::test {
namespace {

const Setting kEvidenceFile{.value = Strings{"file"}};

/// Returns the values of a layer in the order of its keys, as in "gpus=2 kv_tokens=5", without their sections.
std::string summarize_layer(const Layer& layer) {
  Strings entries;
  for (const auto& [key, setting] : layer.settings) {
    entries.push_back(split(key, '.').back() + "=" + show_value(key, setting.value));
  }
  return join(entries, " ");
}

}  // namespace

TEST_CASE("a profile gives only the figures that it has, and never passes for a default") {
  Profile profile{.mean_rps = 2, .window = 300, .peak_rps = 5, .cache_hit = 0.5};
  CHECK(summarize_layer(build_layer(profile, kEvidenceFile)) == "mean_rps=2 peak_rps=5 prefix_cache_hit=50%");
  CHECK(build_layer(profile, {.value = Strings{"default"}}).settings.at("traffic.peak_rps").from_evidence());

  profile.cache_from_hashes = true;
  profile.prompt.mean = 7;
  CHECK(build_layer(profile, kEvidenceFile).removed.empty());
  profile.output.mean = 3;
  const Layer layer = build_layer(profile, kEvidenceFile);
  CHECK(summarize_layer(layer) == "mean_output_tokens=3 mean_prompt_tokens=7 mean_rps=2 peak_rps=5");
  CHECK(layer.removed == Strings{"traffic.classes"});
}

TEST_CASE("benchmark results give the rate that the plan's basis asks for") {
  Curve curve{.best_closed = JudgedRate{.mix = {.prompt = 20}, .mean = {1, 2}},
              .estimated_rps = 4,
              .peak_throughput_rps = 9,
              .mix = {.prompt = 10}};
  const auto rate = [&](const MeasuredCapacity& stated) {
    return number_of(build_layer(curve, stated, kEvidenceFile).settings, "capacity.rps");
  };
  MeasuredCapacity allows_closed_loop;
  allows_closed_loop.allow_closed_loop = true;
  CHECK_FALSE(rate({}));
  CHECK(rate({.basis = Basis::kThroughput}) == 9);
  CHECK(rate(allows_closed_loop) == 4);

  const Settings estimated = build_layer(curve, allows_closed_loop, kEvidenceFile).settings;
  CHECK(number_of(estimated, "capacity.measured_with.mean_prompt_tokens") == 20);
  CHECK((number_of(estimated, "capacity.mean_ttft") == 1 && number_of(estimated, "capacity.mean_tpot") == 2));
  CHECK(number_of(estimated, "capacity.peak_throughput_rps") == 9);

  curve.capacity = JudgedRate{.offered_rps = 6};
  CHECK(summarize_layer(build_other_mix_layer(curve, Basis::kSlo, "capacity.other_mixes.a", kEvidenceFile)) ==
        "mean_prompt_tokens=10 rps=6");
}

TEST_CASE("an engine's log gives its KV pool in tokens for all ranks, or else in bytes") {
  for (const auto& [log, expected] : std::vector<std::pair<EngineLog, std::string>>{
           {{.tokens = 100, .bytes_per_gpu = 2e9, .pipeline_parallel = 1}, "kv_tokens=100"},
           {{.tokens = 100, .pipeline_parallel = 2, .data_parallel = 3},
            "data_parallel=3 kv_tokens=300 pipeline_parallel=2"},
           {{.concurrency = 2.5, .concurrency_context = 64}, "kv_tokens=160"},
           {{.is_sglang = true, .bytes_per_gpu = 2e9}, "engine=sglang kv_memory=2GB"}}) {
    CHECK(summarize_layer(build_layer(log, nullptr, kEvidenceFile)) == expected);
  }
}

TEST_CASE("the paths of evidence are shown from the plan's folder, and never absolute") {
  const EvidencePaths paths{.base = "/a", .patterns = {"x.csv", "/a/b/logs/", "/c/y.csv"}, .plan_folder = "/a/b"};
  CHECK(paths.relative_patterns() == Strings{"../x.csv", "logs", "y.csv"});
}

TEST_CASE("the keys for reading a log refuse unknown roles, rival roles and unknown time zones") {
  for (const auto& [assignment, keys] :
       std::map<std::string, std::string>{{"traffic.columns={rps: a, prompt_tokens: b}", ""},
                                          {"traffic.columns={rps: a, requests: b}", "traffic.columns.rps"},
                                          {"traffic.columns={rps: [a, b]}", "traffic.columns.rps"},
                                          {"traffic.columns={colour: a}", "traffic.columns.colour"},
                                          {"traffic.timezone=Mars/Olympus", "traffic.timezone"}}) {
    const Settings settings = layer_from_assignments({assignment}).settings;
    CHECK(join_keys(errors_thrown_by([&] { build_log_options(settings); })) == keys);
  }
}

TEST_CASE("requests that no pool takes withhold the order once they are over a twentieth of the log") {
  const Folder folder;
  for (const auto& [planned, withholds] : std::map<int, bool>{{19, false}, {18, true}}) {
    std::string log = "time,model\n1790812800,other\n";
    for (int i = 0; i < planned; ++i) log += fmt::format("{},{}\n", 1'790'812'801 + i, i % 2 == 0 ? "a" : "b");
    const Findings findings =
        load_plan_text("capacity.rps: 1\npools: {a.traffic.where.model: a, b.traffic.where.model: b}",
                       {"traffic.from=" + folder.write("log.csv", log)})
            .findings;
    REQUIRE(findings.size() == 1);
    CHECK(findings[0].withholds_order == withholds);
  }
}

}  // namespace capplan::test
