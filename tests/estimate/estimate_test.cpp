// The first estimate: its arithmetic, the models that it knows by name, and the command.
#include "capplan/estimate/estimate.h"

#include "capplan/model/known_models.h"
#include "support.h"

namespace capplan::test {
namespace {

simulate::EngineModel build_ideal_engine(const std::string& name, Dtype dtype, const Replica& replica) {
  const auto shape = std::make_shared<ModelShape>(find_known_model(name)->shape);
  const Model model{.parameters = shape->parameters(),
                    .weight_dtype = dtype,
                    .layers = shape->layers.size(),
                    .kv_heads = shape->kv_heads,
                    .head_dim = shape->head_dim,
                    .shape = shape};
  return build_roofline_engine(model, replica, *find_gpu("H200"), compute_kv_pool(model, replica), {1000, 200}, {});
}

Ran estimate(Strings flags, const std::string& input = "") {
  flags.insert(flags.begin(), "estimate");
  return capplan_json(flags, input);
}

}  // namespace

TEST_CASE("a step of the roofline model reads the weights and computes each token") {
  // An H200 reads 4.8 TB and does 1,979 TFLOP in fp8 a second. Llama 70B has 68.45 billion parameters in its 80 layers,
  // and 2.1 billion in 16 bits beside them. A token of its KV cache is 80 × 8 × 128 × 2 values of 2 bytes.
  const auto dense = build_ideal_engine("Llama 70B", Dtype::kFp8, {.gpus = 1, .kv_tokens = 100'000});
  CHECK(dense.times.base == Approx((68.45e9 + 4.2e9) / 4.8e12 + 1e-3 + 80 * 20e-6).epsilon(0.005));
  CHECK(dense.times.per_prompt_token.back() == Approx(2 * 68.45e9 / 1979e12).epsilon(0.001));
  CHECK(dense.times.per_context_token == Approx(327'680 / 4.8e12));
  CHECK(dense.times.per_attention_pair == Approx(4 * 8192 * 80 / 989e12));
  CHECK(dense.kv_tokens == 100'000);

  // Four GPUs share the arithmetic, and pass 3.9 MB for each token over half of a link of 450 GB/s.
  const auto split = build_ideal_engine("Llama 70B", Dtype::kBf16, {.gpus = 4, .kv_tokens = 100'000});
  CHECK(split.times.per_prompt_token.back() == Approx(2 * 68.45e9 / 4 / 989e12 + 3.932e6 / 225e9).epsilon(0.001));
  CHECK(build_ideal_engine("Llama 70B", Dtype::kBf16, {.gpus = 4, .pipeline_parallel = 2, .kv_tokens = 100'000})
            .kv_tokens == 50'000);

  // Qwen3 30B has 29 billion parameters in experts. A token passes through a sixteenth of them, and 0.92 billion
  // others.
  const auto sparse = build_ideal_engine("Qwen3 30B", Dtype::kBf16, {.gpus = 1, .kv_tokens = 100'000});
  CHECK(sparse.times.per_prompt_token.back() == Approx(2 * (29e9 / 16 + 0.92e9) / 989e12).epsilon(0.01));
  const double read_by_eight = 58e9 * (1 - std::pow(15.0 / 16, 8)) / 4.8e12;
  CHECK(sparse.times.step_seconds({8}) - sparse.times.base == Approx(read_by_eight + 8 * 20e-6).epsilon(0.01));
}

TEST_CASE("the known models have their published sizes, under the names that people use") {
  for (const auto& [name, billions] :
       std::vector<std::pair<std::string, double>>{{"llama-3.1-8b", 8.03},
                                                   {"meta-llama/Llama-3.3-70B-Instruct", 70.55},
                                                   {"Llama3 405B", 405.85},
                                                   {"Qwen/Qwen3-8B", 8.19},
                                                   {"qwen 32b", 32.76},
                                                   {"Qwen3-30B-A3B", 30.53},
                                                   {"Qwen3-235B-A22B-FP8", 235.09},
                                                   {"openai/gpt-oss-20b", 20.91},
                                                   {"gpt-oss:120b", 116.83},
                                                   {"DeepSeek-R1", 671.03}}) {
    INFO(name);
    CHECK(find_known_model(name).value().shape.parameters() / 1e9 == Approx(billions).epsilon(0.001));
  }
  CHECK(find_known_model("Llama-3.1-70B-Instruct-FP8")->weight_dtype == Dtype::kFp8);
  CHECK(find_known_model("Llama-3.3-70B-Instruct-NVFP4")->weight_dtype == Dtype::kMxfp4);
  CHECK(find_known_model("Meta-Llama-3.1-8B-quantized.w4a16")->weight_dtype == Dtype::kInt4);
  CHECK(find_known_model("Qwen3-8B-GPTQ-Int8")->weight_dtype == Dtype::kInt8);
  CHECK(find_known_model("DeepSeek-R1-Distill-Llama-70B")->name == "Llama 3.1 70B");
  for (const char* name : {"", "Llama", "Llama 13B", "Llama 4 Scout 17B", "DeepSeek-R1-Distill-Qwen-14B", "Qwen 480B",
                           "Qwen3-0.8B", "DeepSeek-R1-Distill-Qwen"}) {
    CHECK_FALSE(find_known_model(name));
  }
}

TEST_CASE("a day's chats, a model and a GPU are enough for a range", "[slow]") {
  const Strings question = {"--model", "Llama 70B", "--gpu", "H100", "--requests-per-day", "2M"};
  const Ran ran = estimate(question);
  REQUIRE(ran.code == 0);
  const double peak = 2e6 * 0.1 / 3600 * 1.3;
  CHECK(ran.number("peak_rps") == Approx(peak));
  CHECK(ran.number("gpus_low") == ran.number("gpus_per_replica") * std::ceil(peak / ran.number("rps_high")));
  CHECK(ran.number("gpus_high") == ran.number("gpus_per_replica") * std::ceil(peak / ran.number("rps_low")));
  CHECK((ran.number("rps_high") > 1.5 * ran.number("rps_low") && ran.number("rps_high") <= 3 * ran.number("rps_low")));
  // Even at the data sheet's rate, the prompts alone would keep this many GPUs busy.
  CHECK(ran.number("gpus_low") > peak * 1150 * 2 * 68e9 / 989e12);
  CHECK(ran["cost_per_month_low"].is_null());
  CHECK(ran["assumptions/traffic.mean_prompt_tokens/value"] == "1,150");

  // A plan's own figures and factors take the place of the assumptions, and its capacity is not read.
  const std::string yaml =
      "model: {parameters: 8B, weight_dtype: bf16, layers: 32, kv_heads: 8, head_dim: 128}\n"
      "replica: {gpu: L40S, gpus: 1}\nslo: {ttft: 3s, tpot: 80ms}\ncapacity.from: missing.json\ncost.gpu_hour: 1\n"
      "traffic: {peak_rps: 20, mean_prompt_tokens: 500, mean_output_tokens: 100}\nfactors.zones: 2\n";
  const Ran planned = estimate({"-"}, yaml);
  CHECK(planned["assumptions"].empty());
  CHECK(planned.number("replicas_high") == 2 * std::ceil(20 / planned.number("rps_low")));
  CHECK(planned.number("cost_per_month_high") == 730 * planned.number("gpus_high"));
  const Ran text = capplan({"estimate", "-"}, yaml);
  CHECK((text.says("never for an order") && text.says("capplan measure PLAN") && !text.says("**Order")));

  // A step takes 22 ms at the high efficiency, and 26 ms at the low.
  const Ran open_ended = capplan({"estimate", "-", "--set", "slo.tpot=25ms", "--set", "traffic.peak_rps=0.1"}, yaml);
  CHECK((open_ended.code == 0 && open_ended.says("or more")));
  CHECK(estimate({"-", "--set", "slo.tpot=5ms", "--set", "traffic.peak_rps=1"}, yaml).found("no-capacity"));
  CHECK(estimate({"-", "--set", "model.parameters=70B"}, yaml).found("model-does-not-fit"));
  CHECK(estimate({"-", "--set", "traffic.prefix_cache_hit=60%"}, yaml).found("reuse-unknown"));
  CHECK(estimate({"-", "--set", "model.max_context=512"}, yaml).found("context-too-short"));

  const Ran tiny = estimate({"--model", "Llama 8B", "--gpu", "H100", "--peak-rps", "5000", "--set",
                             "traffic.mean_prompt_tokens=20", "--set", "traffic.mean_output_tokens=2"});
  CHECK((tiny["gpus_low"].is_null() && tiny["gpus_high"] > 0));
}

TEST_CASE("an estimate's error points at --set only if the user gave one for that key") {
  const Strings flags = {"estimate", "--model", "Llama 8B", "--peak-rps", "3"};
  const auto run_with = [&](const Strings& more) {
    Strings arguments = flags;
    arguments.insert(arguments.end(), more.begin(), more.end());
    return capplan(arguments);
  };
  CHECK(run_with({"--gpu", "A100"}).err.starts_with("capplan: error: replica.gpu"));
  CHECK(run_with({"--set", "replica.gpu=A100"}).err.starts_with("--set"));
}

TEST_CASE("an estimate names all that it lacks at once") {
  const Ran nothing = estimate({});
  CHECK((nothing.code == 2 && nothing.says("--model") && nothing.says("--gpu") && nothing.says("--requests-per-day")));
  const auto refuses = [](Strings flags, std::string_view reason) {
    flags.insert(flags.end(), {"--gpu", "H100", "--peak-rps", "1"});
    const Ran ran = estimate(flags);
    INFO(ran.err);
    CHECK((ran.code == 2 && ran.says(reason)));
  };
  refuses({"--model", "Llama 13B"}, "Llama 3.1 70B");
  refuses({"--model", "missing.json"}, "missing.json");
  refuses({"--model", "Llama 8B", "--gpus", "3"}, "does not divide");
  refuses({"--model", "Llama 8B", "--gpu-hour", "cheap"}, "--gpu-hour");
  refuses({"--model", "Llama 8B", "--set", "traffic.mean_output_tokens=0"}, "embeddings");
}

TEST_CASE("a quarter of a GPU serves at most a quarter of the requests, at a quarter of its cluster's price") {
  const std::string plan_text =
      "{clusters.main: {gpu: H200, gpus_per_node: 8, cost.gpu_hour: 4}, cluster: main, model.name: Llama 8B, "
      "slo: {ttft: 1s, tpot: 50ms, percentile: 99}, traffic: {peak_rps: 3, mean_prompt_tokens: 1000, "
      "mean_output_tokens: 20}, replica.gpus: 0.25}";
  const Ran part = estimate({"-"}, plan_text);
  // A prompt takes 2 × 7 billion × 1,000 operations, and a quarter of an H200 does 247 trillion a second.
  CHECK(part.number("rps_high") < 247.0 / 14);
  CHECK(part.number("cost_per_month_low") == Approx(part.number("replicas_low") * 730).epsilon(0.05));
}

}  // namespace capplan::test
