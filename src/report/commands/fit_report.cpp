// The report of `capplan fit`: whether a model fits on some GPUs, and how much memory is left for the KV cache.
#include <fmt/format.h>

#include <cassert>

#include "capplan/model/weights.h"
#include "capplan/report/evidence_parts.h"
#include "capplan/report/json_document.h"
#include "capplan/report/phrases.h"
#include "capplan/report/reports.h"

namespace capplan {
namespace {

double count_fitted_parameters(const Model& model) { return model.parameters.value_or(model.shape->parameters()); }

Text describe_fitted_model(const Model& model) {
  const ModelShape& shape = *model.shape;
  Strings layers;
  const auto add_layers = [&](Cache cache, std::string_view what) {
    const Count count = shape.count_layers(cache);
    if (count > 0) layers.push_back(fmt::format("{} with {}", show::plural(count, "layer"), what));
  };
  add_layers(Cache::kFull, "full attention");
  add_layers(Cache::kSliding, fmt::format("a sliding window of {} tokens", show::count(shape.window)));
  add_layers(Cache::kLatent, "latent attention");
  add_layers(Cache::kState, "a fixed state");
  add_layers(Cache::kNone, "no cache");

  return say(
      "The model belongs to the {} family{}. It has {} parameters in {}, and consists of {}. The KV cache is stored in "
      "{}.",
      shape.family, shape.expert_width > 0 ? ", and is a mixture of experts" : "",
      show::count(count_fitted_parameters(model)), name_of(model.weight_dtype.value_or(shape.dtype)),
      format_list(layers), name_of(model.kv_dtype));
}

/// Says whether the longest request that the config allows would fit. Nothing is said if the user gave another limit.
Text describe_fitted_context(const Fit& fit) {
  const Maybe configured = fit.model.shape->max_context;
  if (!fit.asked.fits || !fit.longest_context || !configured || fit.model.max_context) return {};
  if (*configured <= *fit.longest_context) {
    return say("The KV cache is large enough for a request of the full {} tokens that the model config allows.",
               show::count(configured));
  }
  return say(
      "The model config allows requests of {} tokens, but the longest request that fits in the KV cache has about {} "
      "tokens. Start the engine with a lower limit on the context length.",
      show::count(configured), show::count(fit.longest_context));
}

/// Returns what follows "the model", such as "fits on 8 × H100, with a KV cache of about 500,000 tokens".
std::string describe_fit_verdict(const Placement& placement) {
  const Replica& replica = placement.replica;
  const std::string gpu = replica.gpu.empty() ? show::gib(replica.gpu_memory) : replica.gpu;
  const std::string hardware = fmt::format("{} × {}", replica.gpus, gpu);
  if (!placement.fits) return "does not fit on " + hardware;

  std::string verdict = (placement.may_not_fit ? "may not fit on " : "fits on ") + hardware;
  const KvPool& pool = placement.pool;
  if (pool.tokens) {
    verdict += fmt::format(", with a KV cache of {}{} tokens", pool.measured ? "" : "about ", show::count(pool.tokens));
  }
  return verdict;
}

Text describe_kv_pool_ranks(const KvPool& pool) {
  if (pool.ranks <= 1) return {};
  return say("That size is the sum of {} data-parallel ranks, and each request has to fit in a single rank.",
             show::count(pool.ranks));
}

Text describe_estimated_kv_tokens(const KvPool& pool) {
  std::string padding;
  if (pool.padding > 1) {
    padding = fmt::format(", plus {} more because the engine pads the layers", show::percent(pool.padding - 1));
  }
  const std::string range = format_range(show::count(pool.at_worst().tokens), show::count(pool.at_best().tokens));
  Text text =
      say("Each token takes {} bytes per GPU{}. So the KV cache holds an estimated {} tokens (the range is {}).",
          show::count(pool.bytes_per_token), padding, show::count(pool.tokens), range);

  text += describe_kv_pool_ranks(pool);
  if (pool.sliding_share > 0) {
    text +=
        say("Once a request is longer than the sliding window of {} tokens, each further token takes {} less memory.",
            show::count(pool.window), show::percent(pool.sliding_share, 2));
  }
  if (pool.state_tokens > 0) {
    text += say("Each request also keeps a fixed state, which takes as much memory as {} tokens.",
                show::count(pool.state_tokens));
  }
  return text;
}

void add_smallest_placements(Document& document, const std::vector<Placement>& placements) {
  document.heading("The smallest replicas that fit the model");
  if (placements.empty()) return document.paragraph("The model does not fit on any number of these GPUs up to 256.");

  Table table{
      {">GPUs", ">Tensor parallel", ">Pipeline stages", ">Weights per GPU", ">KV cache per GPU", ">KV cache, tokens"}};
  for (const Placement& placement : placements) {
    const Replica& replica = placement.replica;
    std::string tokens = show::count(placement.pool.tokens);
    if (placement.may_not_fit) tokens += ", may not fit";
    table.add({show::count(replica.gpus), show::count(replica.tensor_parallel()),
               show::count(replica.pipeline_parallel), show::gib(placement.pool.weight_bytes),
               show::gib(placement.pool.pool_bytes), tokens});
  }
  document.table(table);
}

Json placement_json(const Placement& placement) {
  return {{"gpus", placement.replica.gpus},
          {"pipeline_parallel", placement.replica.pipeline_parallel},
          {"pool_tokens", rounded_json(placement.pool.tokens)}};
}

Json fit_json(const Fit& fit) {
  const KvPool& pool = fit.asked.pool;
  return {{"family", fit.model.shape->family},
          {"gpu", text_json(fit.asked.replica.gpu)},
          {"gpus", fit.asked.replica.gpus},
          {"parameters", count_fitted_parameters(fit.model)},
          {"weight_bytes_per_gpu", rounded_json(pool.weight_bytes)},
          {"overhead_bytes_per_gpu", rounded_json(pool.overhead.bytes)},
          {"pool_bytes_per_gpu", rounded_json(pool.pool_bytes)},
          {"bytes_per_token_per_gpu", rounded_json(pool.bytes_per_token)},
          {"pool_tokens", rounded_json(pool.tokens)},
          {"pool_tokens_low", rounded_json(pool.at_worst().tokens)},
          {"pool_tokens_high", rounded_json(pool.at_best().tokens)},
          {"fits", fit.asked.fits},
          {"may_not_fit", fit.asked.may_not_fit},
          {"state_bytes_per_request_per_gpu", rounded_json(times(pool.bytes_per_token, pool.state_tokens))},
          {"smallest", list_json(fit.smallest, placement_json)}};
}

}  // namespace

Text describe_kv_pool(const Model& model, const KvPool& pool) {
  if (pool.measured && pool.tokens) {
    Text text = say("The KV cache holds {} tokens, as the engine reported.", show::count(pool.tokens));
    text += describe_kv_pool_ranks(pool);
    return text;
  }
  if (pool.measured || !pool.pool_bytes) return {};

  Text text = say(
      "The engine may use {} on each GPU. The weights take {} and overhead takes {}, which leaves {} for the KV cache.",
      show::gib(pool.budget_bytes), show::gib(pool.weight_bytes), show::gib(pool.overhead.bytes),
      show::gib(pool.pool_bytes));
  if (uses_checkpoint_size(model)) text += "The size of the weights comes from the checkpoint itself.";
  if (pool.ranks > 1 && !model.shape)
    text += "There is no model config, so capplan assumes that each rank holds all the weights.";
  if (!model.kv_cache) {
    text += "The model keeps no KV cache.";
  } else if (pool.tokens > 0.0) {
    text += describe_estimated_kv_tokens(pool);
  }
  return text;
}

Report fit_report(const Fit& fit) {
  assert(fit.model.shape != nullptr);
  const std::string verdict = describe_fit_verdict(fit.asked);
  Text headline = say("**The model {}.**", verdict);
  headline += describe_fitted_context(fit);

  Text memory = describe_kv_pool(fit.model, fit.asked.pool);
  if (!fit.asked.pool.measured) {
    memory +=
        say("The engine prints the real size of the KV cache when it starts. To use that size in a plan, set "
            "`replica.from` to the start-up log.");
  }

  Document document{.title = "Model fit", .summary = {headline, describe_fitted_model(fit.model)}};
  add_findings(document, fit.findings, false);
  document.heading("Memory");
  document.paragraph(memory);
  add_smallest_placements(document, fit.smallest);

  return {.document = std::move(document),
          .json = format_json_document("fit", fit_json(fit), fit.findings),
          .verdict = "the model " + verdict,
          .findings = fit.findings};
}

}  // namespace capplan
