// Reading configs, checkpoints, engine logs and the names of GPUs.
#include "capplan/model/config/read_model.h"
#include "capplan/model/gpus.h"
#include "support.h"

namespace capplan::test {
namespace {

/// Reads a config of four layers of width 8, with 2 heads, 1 KV head and a feed-forward of 16, and these other members.
ModelShape read_small_config(const std::string& members, const Folder& folder = {}) {
  Json config = Json::parse(R"({"model_type": "x", "num_hidden_layers": 4, "hidden_size": 8, "vocab_size": 10,
      "num_attention_heads": 2, "num_key_value_heads": 1, "intermediate_size": 16})");
  config.update(Json::parse("{" + members + "}"));
  InputFile file = InputFile::at(folder.write("config.json", config.dump()));
  file.in_folder = true;
  return read_model_config({file});
}

}  // namespace

TEST_CASE("a config says in several ways which layers have a window or experts") {
  // Each layer is written as N, F, S, L or R for its cache, in lower case if it has experts.
  const std::string experts = R"("num_experts": 2, )";
  const std::vector<std::pair<std::string, const char*>> cases = {
      {R"("model_type": "mistral", "sliding_window": 9)", "SSSS"},
      {R"("model_type": "qwen2", "sliding_window": 9)", "FFFF"},
      {R"("sliding_window": 9, "max_window_layers": 3)", "FFFS"},
      {R"("sliding_window": 9, "sliding_window_pattern": 3)", "SSFS"},
      {R"("model_type": "gemma2", "sliding_window": 9)", "SFSF"},
      {R"("sliding_window": 9, "num_hidden_layers": null, "layer_types": ["chunked_attention", "attention"])", "SF"},
      {experts + R"("hybrid_override_pattern": "*E-**")", "FnNF"},
      {experts + R"("first_k_dense_replace": 1, "mlp_only_layers": [2])", "FfFf"},
      {experts + R"("moe_layer_freq": 2)", "fFfF"},
      {experts + R"("decoder_sparse_step": 2)", "FfFf"},
      {experts + R"("mlp_layer_types": ["dense", "sparse", 0, 1])", "FfFf"},
      {R"("linear_attn_config": {"kda_layers": [1, 3], "num_heads": 1, "head_dim": 1, "short_conv_kernel_size": 1})",
       "RFRF"}};
  for (const auto& [members, expected] : cases) {
    const ModelShape shape = read_small_config(members);
    std::string letters;
    for (const int kind : shape.layers) {
      const LayerShape& layer = shape.kinds[kind];
      letters += (layer.experts > 0 ? "nfslr" : "NFSLR")[static_cast<size_t>(layer.cache)];
    }
    INFO(members);
    CHECK(letters == expected);
  }
}

TEST_CASE("each kind of layer has the parameters of its matrices, and its state") {
  const std::string latent = R"("kv_lora_rank": 3, "qk_rope_head_dim": 2, "qk_nope_head_dim": 4, "v_head_dim": 5, )";
  // The figures are attention, key_value, copied, mlp, experts, plain, state_bytes and index_bytes.
  const std::vector<std::pair<std::string, std::array<double, 8>>> cases = {
      {R"("attention_bias": true, "attn_output_gate": true, "hidden_act": "relu2")", {192, 64, 0, 256, 0, 16 + 24}},
      {R"("sparse_attention_config": {"sparse_index_dim": 7, "sparse_attention_freq": [1, 0, 0, 0]})",
       {128, 64, 0, 384, 0, 16, 0, 14}},
      {R"("num_experts": 4, "moe_intermediate_size": 2, "n_shared_experts": 3, "moe_latent_size": 5, "topk_method": "noaux_tc")",
       {128, 64, 0, 3 * 8 * 6 + 2 * 8 * 5, 4 * 3 * 5 * 2, 16 + 32 + 4}},
      {R"("num_experts": 4, "shared_expert_intermediate_size": 5)", {128, 64, 0, 3 * 8 * 5, 4 * 384, 16 + 32 + 8}},
      {latent + R"("q_lora_rank": 7, "mla_use_output_gate": true, "index_head_dim": 129, "index_n_heads": 2)",
       {7 * 12 + 3 * 2 * 9 + 2 * 10 * 8, 0, 8 * (7 + 5) + 7 * 2 * 129 + 8 * 131, 384, 0, 16 + 3 + 7, 0, 129 + 8}},
      // 2 × 2 + 3 × 5 = 19 values are convolved.
      {R"("full_attention_interval": 2, "linear_num_key_heads": 1, "linear_key_head_dim": 2, "linear_num_value_heads": 3,
          "linear_value_head_dim": 5, "linear_conv_kernel_dim": 4)",
       {8 * (19 + 30 + 6) + 19 * 4, 0, 0, 384, 0, 16 + 6 + 5, 19 * 3 * 2 + 30 * 2}},
      {R"("linear_attn_config": {"kda_layers": [1], "num_heads": 3, "head_dim": 2, "short_conv_kernel_size": 4})",
       {8 * (24 + 3) + 2 * 2 * 14 + 18 * 4, 0, 0, 384, 0, 16, 18 * 3 * 2 + 12 * 4}},
      // 3 × 2 + 2 × 2 × 5 = 26 values are convolved.
      {R"("model_type": "nemotron_h", "hybrid_override_pattern": "M*-M", "mamba_num_heads": 3, "mamba_head_dim": 2,
          "n_groups": 2, "ssm_state_size": 5, "conv_kernel": 4)",
       {8 * (12 + 26 + 3) + 26 * 5, 0, 0, 0, 0, 8 + 9 + 6, 26 * 3 * 2 + 30 * 4}}};
  for (const auto& [members, expected] : cases) {
    const LayerShape layer = read_small_config(members).kinds[0];
    INFO(members);
    CHECK(std::array{layer.attention, layer.key_value, layer.copied, layer.mlp, layer.experts, layer.plain,
                     layer.state_bytes, layer.index_bytes} == expected);
  }
}

TEST_CASE("a vision tower adds its layers, patches and projection") {
  const std::string tower = R"("vision_config": {"hidden_size": 4, "depth": 3, )";
  CHECK(read_small_config(tower + R"("patch_size": 2, "image_size": 7})").other_parameters ==
        8 + 4 * (12 + 8 + 2) + 4 * (9 + 2) + 3 * (4 * (16 + 32 + 9) + 16));
  CHECK(read_small_config(tower + R"("hidden_act": "silu", "intermediate_size": 5})").other_parameters ==
        8 + 4 * (768 + 8 + 2) + 64 + 3 * 4 * (16 + 15 + 2));
}

TEST_CASE("a config whose sizes are missing or make no sense is refused") {
  for (const char* members :
       {R"("hidden_size": 8.5)", R"("vocab_size": 0)", R"("vocab_size": 100000001)", R"("num_hidden_layers": 10001)",
        R"("num_attention_heads": 9)", R"("num_key_value_heads": null)", R"("tie_word_embeddings": "maybe")",
        R"("model_type": "mixtral")", R"("model_type": null)", R"("q_lora_rank": 2)", R"("layer_types": ["attention"])",
        R"("hybrid_override_pattern": "----")", R"("num_experts": 2, "moe_layer_freq": [1, 1, 1])",
        R"("skipped_layers": [1])", R"("quantization_config": {"quant_method": "gptq", "bits": 3})"}) {
    INFO(members);
    CHECK_THROWS_AS(read_small_config(members), InputError);
  }
}

TEST_CASE("each method of quantization has its bytes for a parameter") {
  const std::string tensors = R"("quant_method": "compressed-tensors", "config_groups": {"g": {"weights": )";
  const std::vector<std::tuple<std::string, Dtype, double>> cases = {
      {R"("quant_method": "fbgemm_fp8")", Dtype::kFp8, 1},
      {R"("quant_method": "mxfp8")", Dtype::kFp8, 1.03125},
      {R"("quant_method": "mxfp4")", Dtype::kMxfp4, 0.53125},
      {R"("quant_method": "awq", "bits": 4, "group_size": 10)", Dtype::kInt4, 0.75},
      {R"("quant_method": "gptq", "bits": 8, "group_size": -1)", Dtype::kInt8, 1},
      {R"("quant_method": "bitsandbytes", "load_in_4bit": true)", Dtype::kInt4, 0.5625},
      {R"("quant_method": "bitsandbytes")", Dtype::kInt8, 1},
      {R"("quant_method": "modelopt", "quant_algo": "NVFP4")", Dtype::kInt4, 0.5625},
      {R"("quant_algo": "MXFP8")", Dtype::kFp8, 1.03125},
      {R"("quant_algo": "FP8")", Dtype::kFp8, 1},
      {tensors + R"({"num_bits": 8, "type": "float", "group_size": 4}}})", Dtype::kFp8, 1.25},
      {tensors + R"({"num_bits": 4, "group_size": 4}}})", Dtype::kInt4, 1}};
  for (const auto& [settings, dtype, bytes] : cases) {
    const ModelShape shape = read_small_config(R"("quantization_config": {)" + settings + "}");
    INFO(settings);
    CHECK(shape.dtype == dtype);
    CHECK(shape.quantization == Quantization{bytes});
  }
  CHECK(read_small_config(R"("torch_dtype": "float16")").dtype == Dtype::kFp16);

  const Folder folder;
  folder.write("hf_quant_config.json", R"({"quantization": {"quant_algo": "FP8", "kv_cache_quant_algo": "FP8"}})");
  CHECK(read_small_config("", folder).fp8_cache);
}

TEST_CASE("a module that stays in 16 bits widens its group by its share") {
  const std::vector<std::pair<const char*, StoredBytes>> cases = {{"self_attn", {2, 0, 0}},
                                                                  {"layers.0.self_attn.o_proj", {1.5, 0, 0}},
                                                                  {"self_attn.q_proj", {1.5, 0, 0}},
                                                                  {"self_attn.q_a_proj", {1, 0, 0}},
                                                                  {"mlp.gate_proj", {0, 1 + 1.0 / 3, 0}},
                                                                  {"mlp.(up|down)_proj", {0, 2, 0}},
                                                                  {"mlp.shared_experts", {0, 2, 0}},
                                                                  {"mlp.experts", {0, 0, 2}},
                                                                  {"mlp.gate", {}},
                                                                  {"visual.attn", {}},
                                                                  {"layers.1.mlp", {}},
                                                                  {"layers.4.mlp", {}}};
  for (const auto& [name, expected] : cases) {
    const ModelShape shape =
        read_small_config(fmt::format(R"("quantization_config": {{"quant_method": "fp8", "ignore": ["{}"]}})", name));
    INFO(name);
    CHECK(shape.kinds[shape.layers[0]].stored == expected);
  }
}

TEST_CASE("a checkpoint counts only when all its files are there, and 32 bits are served as 16") {
  const Folder folder;
  const auto write_shard = [&](const std::string& name, const std::string& header) {
    folder.write(name, std::string(1, static_cast<char>(header.size())) + std::string(7, '\0') + header);
  };
  write_shard("model-00001-of-00002.safetensors", R"({"a": {"dtype": "F32", "data_offsets": [100, 500]}})");
  CHECK_FALSE(read_small_config("", folder).checkpoint_bytes);
  write_shard("model-00002-of-00002.safetensors", R"({"lm_head.weight": {"data_offsets": [0, 30]}})");
  CHECK(read_small_config("", folder).checkpoint_bytes == 230);
  CHECK(read_small_config(R"("tie_word_embeddings": true)", folder).checkpoint_bytes == 200);
  write_shard("model-00002-of-00002.safetensors", R"({"b": {"data_offsets": [30, 0]}})");
  CHECK_THROWS_AS(read_small_config("", folder), InputError);

  folder.write("model.safetensors.index.json", R"({"metadata": {"total_size": 800}})");
  CHECK(read_small_config(R"("dtype": "float32")", folder).checkpoint_bytes == 400);
}

TEST_CASE("an engine's log gives its settings, and the smallest of several pools") {
  const Folder folder;
  const auto read_log = [&](const std::string& text) {
    return read_engine_log({InputFile::at(folder.write("log", text))});
  };
  const EngineLog log = read_log(
      "non-default args: {'model': 'a/b', 'tensor_parallel_size': 2, 'pipeline_parallel_size': 3, 'block_size': 32, "
      "'gpu_memory_utilization': 0.85, 'kv_cache_dtype': 'auto', 'draft_block_size': 1}\n"
      "# GPU blocks: 1,200, x\n# GPU blocks: 1,000, x\nAvailable KV cache memory: 1.5 GiB\n"
      "Maximum concurrency for 1,000 tokens per request: 32.00x\nMaximum concurrency for 4,000 tokens per request: "
      "9.00x\n");
  CHECK(std::array{log.tokens, log.bytes_per_gpu, log.gpus, log.memory_utilization, log.concurrency} ==
        std::array<Maybe, 5>{32'000, 1.5 * kGiB, 6, 0.85, 32});
  CHECK(log.model == "a/b");
  CHECK(log.kv_dtype_is_auto);
  CHECK_FALSE(log.is_sglang);

  CHECK(read_log("max_total_num_tokens=500, x\nNot enough memory.\n").bytes_per_gpu == 0);
  CHECK_THROWS_AS(read_log("tp_size=2, x\ntp_size=4, x\nmax_total_num_tokens=500, x\n"), InputError);
  CHECK_FALSE(looks_like_engine_log(InputFile::at(folder.write("other", "Not enough memory.\n"))));
  for (const double requests : {94, 96, 104, 106}) {
    const EngineLog started{.tokens = 1000, .concurrency = requests, .concurrency_context = 10};
    CHECK(started.shows_a_hybrid() == (requests < 95 || requests > 105));
  }
}

TEST_CASE("two names are different GPUs only if they surely are") {
  const std::vector<std::tuple<const char*, const char*, bool>> cases = {
      {"H100", "H200", false},           {"H100", "", true},
      {"H100", "H100 PCIe", true},       {"H100 SXM", "H100 PCIe", false},
      {"H100 NVL", "H100 PCIe", false},  {"H200 NVL", "H200 PCIe", true},
      {"A100 40GB", "A100 80GB", false}, {"H100 80GB", "H100 91GB", true},
      {"H100 80GB", "H100 94GB", false}, {"A10", "A10G", true},
      {"A40 NVL", "A40 PCIe", true},     {"h200-trt", "rtx 6000 ada", false},
      {"h100sxm", "4090", false},        {"H100 or H200", "B200", true}};
  for (const auto& [a, b, expected] : cases) {
    INFO(a << " and " << b);
    CHECK(may_be_same_gpu(a, b) == expected);
    CHECK(may_be_same_gpu(b, a) == expected);
  }
  CHECK(find_matching_gpus("A100").size() == 2);
  for (const Gpu& gpu : gpu_catalogue()) CHECK(find_gpu(gpu.name) == &gpu);
}

}  // namespace capplan::test
