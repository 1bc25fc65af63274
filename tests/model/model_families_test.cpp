// One small config for each family, with its parameters counted by hand.
#include "support.h"

namespace capplan::test {

TEST_CASE("each model family has the parameters and the KV bytes of its architecture") {
  // Two layers of width 8, with 2 heads and 1 KV head of size 4, a feed-forward of 16, and 10 words.
  constexpr int kTables = 2 * 10 * 8 + 8;            // embedding, head and the last norm
  constexpr int kAttention = 2 * 8 * 8 + 2 * 8 * 4;  // query and output; key and value
  constexpr int kDense = 3 * 8 * 16;
  constexpr int kNorms = 2 * 8;
  constexpr int kPlain = kTables + 2 * (kAttention + kDense + kNorms);
  constexpr int kExperts = 4 * 3 * 8 * 2 + 4 * 8;  // four of width 2, and their router
  constexpr int kSparse = kPlain + 2 * (kExperts - kDense);
  constexpr int kQkvBias = 8 + 4 + 4;
  constexpr int kQkNorm = 4 + 4;
  constexpr int kGemma2 = kPlain - 10 * 8 + 2 * kNorms;
  // Query; down to rank 3 with 2 for RoPE, and its norm; up to keys and values of 4; output.
  constexpr int kLatent = 8 * 2 * (4 + 2) + 8 * (3 + 2) + 3 + 3 * 2 * (4 + 4) + 2 * 4 * 8;
  constexpr int kKvBytes = 2 * 2 * 4 * 2;  // layers, key and value, head size, bf16
  const std::string experts = R"(, "num_experts": 4, "moe_intermediate_size": 2)";
  const std::string latent = R"(, "kv_lora_rank": 3, "qk_rope_head_dim": 2, "qk_nope_head_dim": 4, "v_head_dim": 4)";
  for (const auto& [family, more, parameters, kv_bytes] : std::vector<std::tuple<std::string, std::string, int, int>>{
           {"llama", "", kPlain, kKvBytes},
           {"mistral", "", kPlain, kKvBytes},
           {"phi3", "", kPlain, kKvBytes},
           {"granite", "", kPlain, kKvBytes},
           {"olmo2", "", kPlain, kKvBytes},
           {"qwen2", "", kPlain + 2 * kQkvBias, kKvBytes},
           {"qwen3", "", kPlain + 2 * kQkNorm, kKvBytes},
           {"gemma", "", kPlain - 10 * 8, kKvBytes},
           {"gemma2", "", kGemma2, kKvBytes},
           {"gemma3_text", "", kGemma2 + 2 * kQkNorm, kKvBytes},
           {"mixtral", R"(, "num_local_experts": 4)", kPlain + 2 * (3 * kDense + 4 * 8), kKvBytes},
           {"gpt_oss", R"(, "num_local_experts": 4)", kPlain + 2 * (3 * kDense + 4 * 8 + 2 + 4 * (1 + 2 * 16 + 8)),
            kKvBytes},
           {"qwen2_moe", experts, kSparse + 2 * kQkvBias, kKvBytes},
           {"qwen3_moe", experts, kSparse + 2 * kQkNorm, kKvBytes},
           {"glm4_moe", experts, kSparse, kKvBytes},
           {"qwen3_next", experts + R"(, "full_attention_interval": 1)", kSparse + 2 * (kQkNorm + 8 * 8), kKvBytes},
           {"deepseek_v2", latent, kPlain + 2 * (kLatent - kAttention), 2 * (3 + 2) * 2},
           {"deepseek_v3", latent + experts, kSparse + 2 * (kLatent - kAttention), 2 * (3 + 2) * 2},
           {"kimi_k2", latent + experts, kSparse + 2 * (kLatent - kAttention), 2 * (3 + 2) * 2},
           {"nemotron_h", R"(, "hybrid_override_pattern": "*-")", kTables + kAttention + 2 * 8 * 16 + 2 * 8,
            kKvBytes / 2}}) {
    const std::string config = fmt::format(
        R"({{"model_type": "{}", "torch_dtype": "bfloat16", "num_hidden_layers": 2, "hidden_size": 8, "vocab_size": 10,
            "num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 4, "intermediate_size": 16{}}})",
        family, more);
    const Ran ran = capplan_json({"fit", "-", "--gpu", "H100"}, config);
    INFO(family);
    CHECK(ran["parameters"] == parameters);
    CHECK(ran["bytes_per_token_per_gpu"] == kv_bytes);
  }
}

TEST_CASE("the full-attention layer is the last of its group, so five layers in fours have one") {
  const Ran ran = capplan_json({"fit", "-", "--gpu", "H100"}, R"({
      "model_type": "qwen3_next", "torch_dtype": "bfloat16", "num_hidden_layers": 5, "full_attention_interval": 4,
      "hidden_size": 8, "vocab_size": 10, "num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 4,
      "intermediate_size": 16, "num_experts": 4, "moe_intermediate_size": 2, "linear_conv_kernel_dim": 4,
      "linear_num_key_heads": 1, "linear_num_value_heads": 1, "linear_key_head_dim": 4, "linear_value_head_dim": 4})");
  CHECK(ran["bytes_per_token_per_gpu"] == 2 * 4 * 2);  // key and value, head size, bf16
}

}  // namespace capplan::test
