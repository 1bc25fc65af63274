// Sizing a model from its config or its engine's log, against pools that real engines reported.
#include "capplan/model/gpus.h"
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
  CHECK(compute_latent_bytes(*parse_dtype("fp8_ds_mla"), 576) == 656);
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
  for (const char* changes : {R"({"kv_folding": 2})", R"({"hidden_size": null})", R"({"vocab_size": -1})",
                              R"({"quantization_config": {"quant_method": "novel"}})"}) {
    CHECK(fitted(changes).code == kCouldNotBeDone);
    CHECK(fitted(changes).says("model.kv_heads"));
    CHECK(fitted(changes).says("replica.from"));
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

TEST_CASE("a new model of known parts reads, and an unknown part is refused") {
  CHECK(
      fitted(R"({"model_type": "novel", "router_warmth": 3, "attn_dropout": 0.1, "kv_folding": null})")["parameters"] ==
      8'030'261'248);
  for (const char* changes :
       {R"({"model_type": "novel", "sliding_window": 1024})", R"({"num_kv_shared_layers": 4})", R"({"v_head_dim": 64})",
        R"({"layer_types": ["folded_attention"]})", R"({"mamba_d_conv": 4})", R"({"compress_ratios": [4, 128]})",
        R"({"linear_attn_config": {"novelty": 1}})", R"({"expert_total": 64})"}) {
    INFO(changes);
    CHECK(fitted(changes).code == kCouldNotBeDone);
  }
}

// The right values are those that the engines' formulas give for the published configs.
TEST_CASE("indexes, states and global heads take the bytes of their published models") {
  const Ran v32 = fitted(R"({"model_type": "x", "num_hidden_layers": 61, "kv_lora_rank": 512, "qk_rope_head_dim": 64,
      "qk_nope_head_dim": 128, "v_head_dim": 128, "index_head_dim": 128, "index_n_heads": 64})");
  CHECK(v32["bytes_per_token_per_gpu"] == 78'324);
  const Ran qwen = fitted(R"({"model_type": "x", "num_hidden_layers": 64, "num_key_value_heads": 4, "head_dim": 256,
      "full_attention_interval": 4, "linear_conv_kernel_dim": 4, "linear_key_head_dim": 128, "linear_num_key_heads": 16,
      "linear_num_value_heads": 48, "linear_value_head_dim": 128, "mamba_ssm_dtype": "float32"})");
  CHECK(qwen["bytes_per_token_per_gpu"] == 65'536);
  CHECK(qwen["state_bytes_per_request_per_gpu"] == 153'944'064);
  const Ran gemma = fitted(R"({"model_type": "gemma4_text", "num_hidden_layers": 60, "num_key_value_heads": 16,
      "head_dim": 256, "global_head_dim": 512, "num_global_key_value_heads": 4, "attention_k_eq_v": true,
      "sliding_window": 1024})");
  CHECK(gemma["bytes_per_token_per_gpu"] == 81'920 + 819'200);
}

TEST_CASE("modules that are listed layer by layer keep their own width") {
  constexpr double kAttention = 32.0 * 4096 * (2 * 4096 + 2 * 1024);
  Json ignored = Json::array();
  Json widths = Json::object();
  for (int layer = 0; layer < 32; ++layer) {
    ignored.push_back(fmt::format("model.layers.{}.self_attn*", layer));
    widths[fmt::format("model.layers.{}.mlp.up_proj", layer)] = {{"quant_algo", "FP8"}};
  }
  const auto weights = [](const Json& quantization) {
    return fitted(Json{{"quantization_config", quantization}}.dump()).number("weight_bytes_per_gpu");
  };
  const double all = weights({{"quant_algo", "FP8"}});
  CHECK(weights({{"quant_algo", "FP8"}, {"ignore", ignored}}) == Approx(all + kAttention));
  CHECK(weights({{"quant_algo", "MIXED_PRECISION"}, {"quantized_layers", widths}}) == Approx(all + kAttention));

  std::string wide = R"({"model_type": "llama", "hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2,
      "num_attention_heads": 2, "vocab_size": 9, "quantization_config": {"quantized_layers": {)";
  for (int i = 0; i < 12'000; ++i)
    wide += fmt::format(R"({}"layers.1.experts.{}": {{"quant_algo": "NVFP4"}})", i == 0 ? "" : ",", i);
  CHECK(capplan_json({"fit", "-", "--gpu", "H100"}, wide + R"(}, "quant_algo": "MIXED_PRECISION"}})").code == 0);
}

TEST_CASE("a checkpoint's folder gives the weights that it holds") {
  const Folder folder;
  folder.write("config.json", R"({"model_type": "llama", "hidden_size": 4096, "intermediate_size": 14336,
      "num_hidden_layers": 32, "num_attention_heads": 32, "vocab_size": 128256,
      "quantization_config": {"quant_method": "fp8"}})");
  const auto weights = [&] {
    return capplan_json({"fit", folder.path(), "--gpu", "H100"}).number("weight_bytes_per_gpu");
  };
  const double counted = weights();
  const auto index = [&](double total) {
    folder.write("model.safetensors.index.json",
                 Json{{"metadata", {{"total_size", total}}}, {"weight_map", {{"a", "one.safetensors"}}}}.dump());
  };
  index(9.5e9);
  CHECK(weights() == Approx(9.5e9));
  index(17.7e9);  // what 16 bits would take
  CHECK(weights() == counted);

  folder.write("one.safetensors", "version https://git-lfs.github.com/spec/v1\n");
  CHECK(weights() == counted);
  const std::string header = R"({"__metadata__":{"format":"pt"},
      "model.layers.31.w":{"dtype":"F8_E4M3","data_offsets":[0,9000000000]},
      "model.layers.32.w":{"dtype":"F8_E4M3","data_offsets":[9000000000,9900000000]}})";
  folder.write("one.safetensors", std::string(1, static_cast<char>(header.size())) + std::string(7, '\0') + header);
  CHECK(weights() == Approx(9e9));  // without the draft layer
}

TEST_CASE("data-parallel ranks share the experts, add their pools, and each hold a whole request") {
  const std::string mixtral = R"({"model_type": "mixtral", "vocab_size": 32000, "num_local_experts": 8})";
  constexpr double kExperts = 32.0 * 8 * 3 * 4096 * 14336;
  const Ran ran = fitted(mixtral, {"--gpus", "4", "--set", "replica.data_parallel=4"});
  CHECK(ran.number("weight_bytes_per_gpu") == Approx(2 * (46'702'792'704 - kExperts + kExperts / 4)));
  CHECK(ran.number("pool_tokens") == Approx(4 * ran.number("pool_bytes_per_gpu") / 131'072));
  Strings flags = {"--gpus", "4", "--set", "replica.data_parallel=4", "--set", "replica.kv_tokens=40000", "--set", ""};
  for (const int context : {10'000, 10'001}) {
    flags.back() = fmt::format("model.max_context={}", context);
    CHECK(fitted(mixtral, flags)["fits"] == (context == 10'000));
  }
  CHECK(fitted("{}", {"--set", "replica.data_parallel=8"}).says("counts the GPUs of all ranks"));
}

TEST_CASE("a model may not fit where the low end of its pool is too small") {
  const double low = fitted("{}").number("pool_tokens_low");
  const auto with_context = [](double tokens) {
    return fitted("{}", {"--set", fmt::format("model.max_context={:.0f}", tokens)});
  };
  CHECK_FALSE(with_context(low - 5).found("may-not-fit"));
  CHECK(with_context(low + 5).found("may-not-fit"));
  CHECK(with_context(low + 5)["fits"] == true);
}

TEST_CASE("a log of one rank stands for them all") {
  const Folder folder;
  for (const auto& [log, gpus, tokens] : std::vector<std::tuple<std::string, int, int>>{
           {"tensor_parallel_size=2, data_parallel_size=4, x\nGPU KV cache size: 1,000 tokens\n", 8, 4000},
           {"ServerArgs(tp_size=2, dp_size=4, enable_dp_attention=False)\nmax_total_num_tokens=1000, x\n", 8, 4000},
           {"server_args={'tp_size': 8, 'dp_size': 4, 'enable_dp_attention': True}\nmax_total_num_tokens=1000, x\n", 8,
            4000},
           {"server_args={'tp_size': 8, 'dp_size': 1, 'attn_dp_size': 2}\nmax_total_num_tokens=1000, x\n", 8, 2000},
           {"Available KV cache memory: -1.2 GiB\nGPU KV cache size: 1,000 tokens\n", 1, 1000}}) {
    const Ran ran = plan(kSmallPlan, {"replica.from=" + folder.write("engine.log", log)});
    INFO(log);
    CHECK(ran["totals/gpus"] == 4 * gpus);
    CHECK(ran["pools/0/kv/pool_tokens"] == tokens);
  }
}

TEST_CASE("a log tells of a hybrid, of no room, and of another model") {
  const Folder folder;
  const auto with_log = [&](const std::string& log, Strings more = {}) {
    more.push_back("replica.from=" + folder.write("engine.log", log));
    return plan(kSmallPlan, more);
  };
  const std::string pool = "GPU KV cache size: 100,000 tokens\n";
  const Ran hybrid = with_log(pool + "Maximum concurrency for 10,000 tokens per request: 40.00x\n");
  CHECK(hybrid["pools/0/kv/pool_tokens"] == 400'000);
  CHECK(hybrid.found("hybrid-pool"));
  CHECK(with_log("Available KV cache memory: -0.52 GiB\n").found("model-does-not-fit"));

  const std::string config = "model.from=" + folder.write("config.json", R"({"model_type": "llama", "hidden_size": 4096,
      "intermediate_size": 14336, "num_hidden_layers": 32, "num_attention_heads": 32, "vocab_size": 128256})");
  for (const auto& [settings, differs] :
       std::vector<std::pair<std::string, bool>>{{"model='meta-llama/Llama-3.1-8B', quantization=None", false},
                                                 {"model='/models/chat', quantization=None", false},
                                                 {"model='meta-llama/Llama-3.1-70B', quantization=None", true},
                                                 {"model='meta-llama/Llama-3.1-8B', quantization=fp8", true}}) {
    INFO(settings);
    CHECK(with_log(fmt::format("{}, max_seq_len=8192, x\n{}", settings, pool), {config}).found("models-differ") ==
          differs);
  }
}

TEST_CASE("a GPU is known by the names that tools and people give it") {
  for (const auto& [name, meant] :
       std::vector<std::pair<std::string, std::string>>{{"NVIDIA H100 80GB HBM3", "H100"},
                                                        {"nvidia.com/gpu.product=NVIDIA-H100-80GB-HBM3", "H100"},
                                                        {"nvidia-h100-mega-80gb", "H100"},
                                                        {"H100 SXM5", "H100"},
                                                        {"H100 94GB", "H100-NVL"},
                                                        {"NVIDIA H100 PCIe", "H100-PCIe"},
                                                        {"NVIDIA A100-SXM4-40GB", "A100-40GB"},
                                                        {"a100 sxm 40g", "A100-40GB"},
                                                        {"NVIDIA A100 80GB PCIe", "A100-80GB-PCIe"},
                                                        {"Tesla T4", "T4"},
                                                        {"NVIDIA H20", "H20"},
                                                        {"NVIDIA H20-3e", "H20-141GB"},
                                                        {"H20 96GB", "H20"},
                                                        {"NVIDIA GH200 480GB", "GH200"},
                                                        {"B200 192GB", "B200"},
                                                        {"NVIDIA B300 SXM6 AC", "B300"},
                                                        {"GB200 NVL72", "GB200"},
                                                        {"AMD Instinct MI300X OAM", "MI300X"},
                                                        {"NVIDIA GeForce RTX 4090", "RTX4090"},
                                                        {"NVIDIA RTX PRO 6000 Blackwell Server Edition", "RTXPRO6000"},
                                                        {"A100", ""},
                                                        {"L40", ""},
                                                        {"A10", ""},
                                                        {"H100 40GB", ""},
                                                        {"GH200 144G HBM3e", ""},
                                                        {"NVIDIA-A100-SXM4-40GB-MIG-1g.5gb", ""}}) {
    INFO(name);
    CHECK((find_gpu(name) == nullptr ? "" : std::string(find_gpu(name)->name)) == meant);
  }
  CHECK(plan(kSmallPlan, {"replica.gpu=A100"}).says("write A100-40GB or A100-80GB"));
}

}  // namespace capplan::test
