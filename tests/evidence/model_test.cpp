#include "support.h"

namespace capplan::test {
namespace {

/// The sizes of Llama 3.1 8B, with changes.
Ran fitted(const std::string& changes, Strings flags = {}) {
  Json config =
      Json::parse(R"({"model_type": "llama", "hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32,
                                "num_attention_heads": 32, "num_key_value_heads": 8, "vocab_size": 128256})");
  config.update(Json::parse(changes));
  flags.insert(flags.begin(), {"fit", "-", "--gpu", "H100", "--set", "replica.memory_utilization=95%"});
  return capplan_json(flags, config.dump());
}

}  // namespace

// The pools and weights here are those that vLLM 0.19 logged, as published by llm-d-incubation/llm-d-planner.
TEST_CASE("a dense model's pool is within three percent of what the engine logged") {
  CHECK(fitted("{}")["parameters"] == 8'030'261'248);
  CHECK(fitted("{}").number("pool_tokens") == Approx(476'016).epsilon(0.03));
  CHECK(fitted("{}", {"--gpus", "4"}).number("pool_tokens") == Approx(2'209'792).epsilon(0.03));
  CHECK(fitted("{}", {"--gpus", "4", "--set", "replica.pipeline_parallel=4"}).number("pool_tokens") ==
        Approx(2'257'264).epsilon(0.03));
  CHECK(fitted("{}", {"--set", "model.kv_dtype=fp8_e4m3"}).number("pool_tokens") == Approx(952'032).epsilon(0.03));
  CHECK(fitted("{}", {"--set", "model.weight_dtype=fp8"}).number("weight_bytes_per_gpu") ==
        Approx(8.49 * kGiB).epsilon(0.02));
  CHECK(fitted(R"({"quantization_config": {"quant_method": "gptq", "bits": 4, "group_size": 128}})")
            .number("weight_bytes_per_gpu") == Approx(5.38 * kGiB).epsilon(0.02));
}

TEST_CASE("KV heads are copied past their number and an MLA cache is whole on every GPU") {
  CHECK(fitted("{}", {"--gpus", "16"})["bytes_per_token_per_gpu"] == 2 * 32 * 1 * 128 * 2);
  const Ran mla = fitted(
      R"({"model_type": "deepseek_v2", "hidden_size": 2048, "intermediate_size": 10944, "num_hidden_layers": 27, "num_attention_heads": 16,
      "vocab_size": 102400, "kv_lora_rank": 512, "q_lora_rank": null, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "v_head_dim": 128,
      "n_routed_experts": 64, "n_shared_experts": 2, "moe_intermediate_size": 1408, "first_k_dense_replace": 1})",
      {"--gpus", "4"});
  CHECK(latent_bytes_of(*parse_dtype("fp8_ds_mla"), 576) == 656);
  CHECK(mla["parameters"] == 15'706'484'224);
  CHECK(mla["bytes_per_token_per_gpu"] == 27 * 576 * 2);
  CHECK(mla.number("pool_tokens") == Approx(2'199'888).epsilon(0.03));
  CHECK(fitted(R"({"model_type": "mixtral", "vocab_size": 32000, "num_local_experts": 8})")["parameters"] ==
        46'702'792'704);
}

TEST_CASE("sliding and state layers are counted for each request") {
  // Half the layers keep 1,000 tokens, so a context of 9,000 takes as much as 5,000.
  const std::string sliding = R"({"model_type": "gemma2", "head_dim": 128, "sliding_window": 1000})";
  CHECK(fitted(sliding, {"--set", "replica.kv_tokens=5000", "--set", "model.max_context=9000"})["fits"] == true);
  CHECK(fitted(sliding, {"--set", "replica.kv_tokens=5000", "--set", "model.max_context=9002"})["fits"] == false);
  // The Mamba layer holds 640 × 3 × 2 + 128 × 256 × 4 = 134,912 bytes, which is 32.9 tokens of 4,096.
  const std::string hybrid =
      R"({"model_type": "nemotron_h", "num_hidden_layers": 3, "hybrid_override_pattern": "M*-", "mamba_num_heads": 2,
                                 "mamba_head_dim": 64, "ssm_state_size": 256, "n_groups": 1, "conv_kernel": 4})";
  CHECK(fitted(hybrid)["bytes_per_token_per_gpu"] == 4096);
  CHECK(fitted(hybrid, {"--set", "replica.kv_tokens=133", "--set", "model.max_context=100"})["fits"] == true);
  CHECK(fitted(hybrid, {"--set", "replica.kv_tokens=132", "--set", "model.max_context=100"})["fits"] == false);
}

TEST_CASE("a config that is not understood is refused with the keys to type") {
  for (const char* changes : {R"({"model_type": "novel"})", R"({"hidden_size": null})", R"({"vocab_size": -1})",
                              R"({"quantization_config": {"quant_method": "novel"}})"}) {
    CHECK(fitted(changes).code == kCouldNotBeDone);
    CHECK(fitted(changes).says("model.kv_heads"));
  }
  CHECK(fitted("{}", {"--gpus", "3"}).says("32 attention heads"));
  const Ran large = fitted(R"({"num_hidden_layers": 320})");
  CHECK(large.code == kAnswerIsNo);
  CHECK(large["smallest/0/gpus"] == 2);
}

TEST_CASE("an engine's log gives the pool and the GPU count") {
  const Folder folder;
  for (const char* log : {"config: tensor_parallel_size=2, x\nINFO Available KV cache memory: 37.28 GiB\nINFO GPU KV "
                          "cache size: 160,000 tokens\n",
                          "tensor_parallel_size=2\r\n# GPU blocks: 10000, # CPU blocks: 99\r\n",
                          "ServerArgs(tp_size=2, ep_size=1)\nmax_total_num_tokens=160000, chunked\n"}) {
    const std::string from = "replica.from=" + folder.write("engine.log", log);
    CHECK(plan(kSmallPlan, {from})["pools/0/kv/pool_tokens"] == 160'000);
    CHECK(plan(kSmallPlan, {from})["totals/gpus"] == 8);
    CHECK(plan(kSmallPlan, {from, "replica.gpus=4"}).says("with 2 GPUs"));
  }
  const std::string limited =
      folder.write("limit.log", "config: max_seq_len=8192, x\nGPU KV cache size: 160,000 tokens\n");
  CHECK(plan(chat_plan(), {"replica.from=" + limited})["pools/0/admission/longest_request_tokens"] == 8192);
  CHECK(plan(kSmallPlan, {"replica.from=" + folder.write("cut.log", "GPU KV cache size: 160,0")})
            .says("no KV cache size"));
}

}  // namespace capplan::test
