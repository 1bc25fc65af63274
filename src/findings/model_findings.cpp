#include "findings/model_findings.h"

#include <fmt/format.h>

#include "capplan/findings/grade.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

/// What one piece of evidence says about the model. A name such as "chat" says nothing.
struct Witness {
  std::string key;
  std::string description;
  std::string series;  ///< "llama", for Meta-Llama-3.1-70B
  Maybe parameters;
  bool may_count_active = false;  ///< the name's size may be that of the experts in use
  std::optional<Dtype> dtype;
};

Witness witness_named(const std::string& key, const std::string& path) {
  const std::string name = lower(path.substr(path.find_last_of('/', path.size() - 2) + 1));
  Witness witness{key, "\"" + clipped(path, 80) + "\""};
  for (const std::string& word : split(replaced(name, "_", "-"), '-')) {
    char* end = nullptr;
    const double size = is_digit(word.c_str()[0]) ? std::strtod(word.c_str(), &end) : 0;
    if (size > 0 && !witness.parameters && is_one_of(end, {"b", "t"}))
      witness.parameters = size * (*end == 'b' ? 1e9 : 1e12);
    if (size > 0 && std::string_view(end) == "e") witness.may_count_active = true;
    if (const auto dtype = parse_dtype(word.ends_with("fp4") ? "int4" : word)) witness.dtype = dtype;
  }
  for (const char* series : {"llama", "qwen", "gemma", "mixtral", "mistral", "kimi", "glm", "minimax", "gpt-oss",
                             "nemotron", "granite", "deepseek"}) {
    if (witness.series.empty() && has(name, series)) witness.series = series;
  }
  return witness;
}

bool are_unlike(const Witness& a, const Witness& b) {
  const Maybe ratio = a.may_count_active || b.may_count_active ? std::nullopt : over(a.parameters, b.parameters);
  // Names round: a Qwen3-0.6B has 0.75 billion parameters with its head.
  return (ratio && std::max(*ratio, 1 / *ratio) > 1.35) ||
         (!a.series.empty() && !b.series.empty() && a.series != b.series) ||
         (a.dtype && b.dtype && std::abs(bytes_of(*a.dtype) - bytes_of(*b.dtype)) > 0.25);
}

std::vector<Witness> witnesses_of(const Resolved& resolved, bool pool_is_logged) {
  std::vector<Witness> witnesses;
  if (const Model& model = resolved.inputs.model; model.shape) {
    const Dtype dtype = model.weight_dtype.value_or(model.shape->dtype);
    witnesses.push_back({"model.from"_key,
                         fmt::format("{} parameters in {}", show::count(model.shape->parameters()), name_of(dtype)), "",
                         model.shape->parameters(), false, dtype});
  }
  if (const Model& model = resolved.inputs.model; !model.name.empty() || (!model.shape && model.weight_dtype)) {
    Witness typed =
        model.name.empty() ? Witness{"model.weight_dtype"_key, "weights"} : witness_named("model.name"_key, model.name);
    if (model.weight_dtype) typed.description += " in " + name_of(*(typed.dtype = model.weight_dtype));
    witnesses.push_back(std::move(typed));
  }
  if (const auto& log = resolved.engine_log; pool_is_logged) {
    Witness& witness = witnesses.emplace_back(witness_named("replica.from"_key, log->model));
    if (log->weight_dtype) witness.description += " in " + name_of(*(witness.dtype = log->weight_dtype));
  }
  if (const Curve* curve = resolved.curve.get()) {
    // It comes first, so that its differences are the ones that are reported.
    Witness& witness = *witnesses.insert(witnesses.begin(), witness_named("capacity.from"_key, curve->model));
    if (curve->model.empty()) witness.description = "weights";
    if (curve->weight_dtype) witness.description += " in " + name_of(*(witness.dtype = curve->weight_dtype));
  }
  return witnesses;
}

/// How the pool that the engine logged contradicts the plan's cache, or "".
std::string cache_difference(const EngineLog& log, const Model& model, const KvPool& pool, bool is_uneven) {
  const bool follows_the_model = log.kv_dtype_is_auto && model.shape && !model.shape->fp8_cache;
  if (const auto logged = follows_the_model ? Dtype::kBf16 : log.kv_dtype;
      logged && bytes_of(*logged) != bytes_of(model.kv_dtype))
    return fmt::format("The engine's KV cache is {}, and the plan's {}.", name_of(*logged), name_of(model.kv_dtype));
  const Maybe each = over(log.bytes_per_gpu, log.tokens);
  const Maybe ratio = is_uneven || log.pipeline_parallel > 1.0 ? std::nullopt : over(each, pool.bytes_per_token);
  if (!ratio || std::abs(*ratio - 1) < 0.2) return "";
  return fmt::format("The engine's pool has {} bytes a token, and the plan's model {}.", show::count(each),
                     show::count(pool.bytes_per_token));
}

}  // namespace

Findings model_findings(const Resolved& resolved, const KvPool& pool) {
  Findings findings;
  const bool pool_is_logged = resolved.engine_log && pool.measured;
  const std::vector<Witness> witnesses = witnesses_of(resolved, pool_is_logged);
  const auto add_difference = [&](const std::string& key, const std::string& difference) {
    if (difference.empty() || !findings.empty()) return;
    findings.push_back(
        finding(FindingCode::kModelsDiffer, key,
                difference + " Give the config, the log and the benchmark of the deployment that is planned."));
    findings.back().withholds_order = key == "capacity.from"_key && curve_in_use(resolved) != nullptr;
  };
  for (auto a = witnesses.begin(); a != witnesses.end(); ++a) {
    for (auto b = a + 1; b != witnesses.end(); ++b) {
      if (are_unlike(*a, *b))
        add_difference(a->key == "capacity.from"_key ? a->key : b->key,
                       fmt::format("{} is of {}, and {} of {}.", a->key, a->description, b->key, b->description));
    }
  }
  if (!pool_is_logged) return findings;
  const EngineLog& log = *resolved.engine_log;
  const bool is_uneven = log.shows_a_hybrid() || pool.sliding_share > 0 || pool.state_tokens > 0;
  add_difference("replica.from"_key, cache_difference(log, resolved.inputs.model, pool, is_uneven));
  if (log.shows_a_hybrid() && !resolved.inputs.model.shape) {
    findings.push_back(finding(
        FindingCode::kHybridPool, "model.from"_key,
        fmt::format(
            "The engine counts {} tokens, and room for {} requests of {}, so the model has windows or a "
            "recurrent state. The plan uses the latter, which is too high for much shorter requests. Add model.from.",
            show::count(log.tokens), show::number(log.concurrency), show::count(log.concurrency_context))));
  }
  return findings;
}

}  // namespace capplan
