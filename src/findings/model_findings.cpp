// The rules that check whether a plan's config, engine log and benchmark all describe the same model.
#include <cstdlib>

#include "capplan/findings/grade.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"
#include "findings/rules.h"

namespace capplan {
namespace {

/// What one key of the plan says about the model. A name such as "chat" says nothing, and so contradicts nothing.
struct ModelClaim {
  std::string key;
  std::string description;  ///< for messages
  std::string family;       ///< "llama", for Meta-Llama-3.1-70B
  Maybe parameters;
  bool may_count_active_only = false;  ///< the size in the name may be that of the active experts, as in 17B-128E
  std::optional<Dtype> dtype;

  /// Replaces the dtype that the name suggests with one that is stated, if there is one.
  void state_dtype(std::optional<Dtype> stated) {
    if (!stated) return;
    dtype = stated;
    description += " in " + name_of(*stated);
  }
};

/// Reads one word of a model's name, which may be a size ("70b"), a number of experts ("128e") or a dtype ("fp8").
void read_name_word(ModelClaim& claim, const std::string& word) {
  if (const auto dtype = parse_dtype(word.ends_with("fp4") ? "int4" : word)) claim.dtype = dtype;
  if (word.empty() || !is_digit(word[0])) return;

  char* number_end = nullptr;
  const double number = std::strtod(word.c_str(), &number_end);
  if (number <= 0) return;

  const std::string_view suffix = number_end;
  if (suffix == "e") claim.may_count_active_only = true;
  if (claim.parameters) return;
  if (suffix == "b") claim.parameters = number * 1e9;
  if (suffix == "t") claim.parameters = number * 1e12;
}

/// Reads what the last part of a model's name or path says, as in "meta-llama/Llama-3.1-70B-FP8".
ModelClaim parse_model_name(const std::string& key, const std::string& path) {
  constexpr size_t kLongestShown = 80;
  constexpr std::array kFamilies = {"llama", "qwen",    "gemma",   "mixtral",  "mistral", "kimi",
                                    "glm",   "minimax", "gpt-oss", "nemotron", "granite", "deepseek"};

  // A slash at the very end does not start a new part.
  const size_t last_part = path.find_last_of('/', path.size() - 2) + 1;
  const std::string name = lower(path.substr(last_part));

  ModelClaim claim{.key = key, .description = "\"" + truncate_text(path, kLongestShown) + "\""};
  for (const std::string& word : split(replace_all(name, "_", "-"), '-')) read_name_word(claim, word);
  const auto* family = std::ranges::find_if(kFamilies, [&](const char* candidate) { return has(name, candidate); });
  if (family != kFamilies.end()) claim.family = *family;
  return claim;
}

bool contradict(const ModelClaim& a, const ModelClaim& b) {
  // Names round the size: Qwen3-0.6B has 0.75 billion parameters with its head.
  constexpr double kSizeSlack = 1.35;
  // Quantized dtypes of one width differ a little in what they spend on scales.
  constexpr double kBytesSlack = 0.25;

  const Maybe size_ratio = safe_divide(a.parameters, b.parameters);
  const bool are_sizes_comparable = size_ratio && !a.may_count_active_only && !b.may_count_active_only;
  if (are_sizes_comparable && std::max(*size_ratio, 1 / *size_ratio) > kSizeSlack) return true;
  if (!a.family.empty() && !b.family.empty() && a.family != b.family) return true;
  return a.dtype && b.dtype && std::abs(bytes_of(*a.dtype) - bytes_of(*b.dtype)) > kBytesSlack;
}

/// Collects what each source says. The benchmark comes first, so that its differences are the ones that are reported.
std::vector<ModelClaim> collect_model_claims(const ResolvedConfig& resolved, bool uses_engine_log) {
  std::vector<ModelClaim> claims;
  if (const Curve* curve = resolved.curve.get()) {
    ModelClaim& benchmark = claims.emplace_back(parse_model_name("capacity.from"_key, curve->model));
    if (curve->model.empty()) benchmark.description = "weights";
    benchmark.state_dtype(curve->weight_dtype);
  }

  const Model& model = resolved.inputs.model;
  if (model.shape) {
    const double parameters = model.shape->parameters();
    claims.push_back(
        {.key = "model.from"_key, .description = show::count(parameters) + " parameters", .parameters = parameters});
    claims.back().state_dtype(model.weight_dtype.value_or(model.shape->dtype));
  }
  if (!model.name.empty()) {
    claims.push_back(parse_model_name("model.name"_key, model.name));
    claims.back().state_dtype(model.weight_dtype);
  } else if (!model.shape && model.weight_dtype) {
    claims.push_back({.key = "model.weight_dtype"_key, .description = "weights"});
    claims.back().state_dtype(model.weight_dtype);
  }

  if (uses_engine_log) {
    claims.push_back(parse_model_name("replica.from"_key, resolved.engine_log->model));
    claims.back().state_dtype(resolved.engine_log->weight_dtype);
  }
  return claims;
}

/// A contradiction between two sources, and the key that it is reported under.
struct ModelDifference {
  std::string key;
  std::string sentence;
};

std::optional<ModelDifference> find_contradicting_claims(const std::vector<ModelClaim>& claims) {
  for (size_t i = 0; i < claims.size(); ++i) {
    for (size_t j = i + 1; j < claims.size(); ++j) {
      const ModelClaim& first = claims[i];
      const ModelClaim& second = claims[j];
      if (!contradict(first, second)) continue;

      const std::string& key = first.key == "capacity.from"_key ? first.key : second.key;
      return ModelDifference{key, fmt::format("{} describes {}, but {} describes {}.", first.key, first.description,
                                              second.key, second.description)};
    }
  }
  return std::nullopt;
}

/// Compares the KV cache that the engine logged with the one that the plan's model would have.
std::optional<ModelDifference> find_cache_difference(const EngineLog& log, const Model& model, const KvPool& pool) {
  constexpr const char* kKey = "replica.from"_key;
  constexpr double kBytesPerTokenSlack = 0.2;

  std::optional<Dtype> logged_dtype = log.kv_dtype;
  if (log.kv_dtype_is_auto && model.shape && !model.shape->fp8_cache) logged_dtype = Dtype::kBf16;
  if (logged_dtype && bytes_of(*logged_dtype) != bytes_of(model.kv_dtype)) {
    return ModelDifference{kKey, fmt::format("The engine's KV cache is {}, but the plan's is {}.",
                                             name_of(*logged_dtype), name_of(model.kv_dtype))};
  }

  // The bytes of a token can be compared only if every layer keeps every token, and every GPU has every layer.
  const bool has_unlike_layers = log.shows_a_hybrid() || pool.sliding_share > 0 || pool.state_tokens > 0;
  if (has_unlike_layers || log.pipeline_parallel > 1.0) return std::nullopt;

  const Maybe logged_bytes = safe_divide(log.bytes_per_gpu, log.tokens);
  const Maybe ratio = safe_divide(logged_bytes, pool.bytes_per_token);
  if (!ratio || std::abs(*ratio - 1) < kBytesPerTokenSlack) return std::nullopt;
  return ModelDifference{kKey,
                         fmt::format("The engine's KV cache takes {} bytes per token, but the plan's model takes {}.",
                                     show::count(logged_bytes), show::count(pool.bytes_per_token))};
}

}  // namespace

void review_model_identity(Findings& findings, const ResolvedConfig& resolved, const KvPool& pool) {
  const Model& model = resolved.inputs.model;
  const std::optional<EngineLog>& log = resolved.engine_log;
  const bool uses_engine_log = log && pool.measured;

  std::optional<ModelDifference> difference =
      find_contradicting_claims(collect_model_claims(resolved, uses_engine_log));
  if (!difference && uses_engine_log) difference = find_cache_difference(*log, model, pool);
  if (difference) {
    Finding& added = add_finding(findings, FindingCode::kModelsDiffer, difference->key,
                                 "{} The plan may be sized for the wrong model. Use the model config, engine log and "
                                 "benchmark results of the deployment that you plan to run.",
                                 difference->sentence);
    added.withholds_order = difference->key == "capacity.from"_key && find_curve_in_use(resolved) != nullptr;
  }

  if (!uses_engine_log || model.shape) return;
  if (log->holds_only_at_full_length && !log->shows_a_hybrid()) {
    add_finding(findings, FindingCode::kHybridPool, "model.from"_key,
                "The engine's log gives a KV cache of {} tokens, but that size is only for requests of {} tokens. If "
                "the model has sliding windows or a recurrent state, the cache may hold only a tenth as many tokens of "
                "short requests. Set model.from to the model's config.json.",
                show::count(log->tokens), show::count(log->concurrency_context));
  } else if (log->shows_a_hybrid()) {
    add_finding(findings, FindingCode::kHybridPool, "model.from"_key,
                "The engine's log gives a KV cache of {} tokens but room for {} requests of {} tokens, so the model "
                "has sliding windows or a recurrent state. The plan uses the second figure, which is too high for much "
                "shorter requests. Set model.from to the model's config.json.",
                show::count(log->tokens), show::number(log->concurrency), show::count(log->concurrency_context));
  }
}

}  // namespace capplan
