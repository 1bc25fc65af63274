#include <fmt/format.h>

#include "capplan/model/weights.h"
#include "capplan/report/evidence_parts.h"
#include "capplan/report/json_document.h"
#include "capplan/report/phrases.h"
#include "capplan/report/reports.h"

namespace capplan {
namespace {

Text model_text(const Model& model) {
  const ModelShape& shape = *model.shape;
  Strings layers;
  for (const auto& [cache, name] : {std::pair<Cache, std::string>(Cache::kFull, "full attention"),
                                    {Cache::kSliding, fmt::format("a window of {} tokens", show::count(shape.window))},
                                    {Cache::kLatent, "latent attention"},
                                    {Cache::kState, "a fixed state"},
                                    {Cache::kNone, "no cache"}}) {
    if (shape.count_of(cache) > 0)
      layers.push_back(fmt::format("{} with {}", show::plural(shape.count_of(cache), "layer"), name));
  }
  return say("The model is of the {} family{}: {} parameters in {}, and {}. The KV cache is {}.", shape.family,
             shape.expert_width > 0 ? ", with experts" : "", show::count(model.parameters.value_or(shape.parameters())),
             name_of(model.weight_dtype.value_or(shape.dtype)), listed(layers), name_of(model.kv_dtype));
}

Text context_text(const Fit& fit) {
  const Maybe configured = fit.model.shape->max_context;
  if (!fit.asked.fits || !fit.longest_context || !configured || fit.model.max_context) return {};
  if (*configured <= *fit.longest_context)
    return say("The pool holds a request of the config's full {} tokens.", show::count(configured));
  return say(
      "The config allows {} tokens, and the pool holds a request of about {}: start the engine with a lower limit.",
      show::count(configured), show::count(fit.longest_context));
}

}  // namespace

Text pool_text(const Model& model, const KvPool& pool) {
  const Text ranks = pool.ranks > 1 ? say("It is the sum of {} data-parallel ranks, and a request has to fit in one.",
                                          show::count(pool.ranks))
                                    : Text();
  if (pool.measured && pool.tokens)
    return say("The KV pool is {} tokens, as the engine reported.", show::count(pool.tokens)) += ranks;
  if (!pool.pool_bytes || pool.measured) return {};
  Text text = say("Of the {} that the engine may use on each GPU, weights take {} and overhead {}, which leaves {}.",
                  show::gib(pool.budget_bytes), show::gib(pool.weight_bytes), show::gib(pool.overhead.bytes),
                  show::gib(pool.pool_bytes));
  if (uses_checkpoint_size(model)) text += "The weights are sized from the checkpoint itself.";
  if (pool.ranks > 1 && !model.shape) text += "Without a config, each rank is taken to hold all the weights.";
  if (!model.kv_cache) return text += "The model keeps no KV cache.";
  if (!(pool.tokens > 0.0)) return text;
  text += say("At {} bytes a token{}, the KV pool is an estimated {} tokens ({}).", show::count(pool.bytes_per_token),
              pool.padding > 1
                  ? fmt::format(", and {} more for the engine's padding of layers", show::percent(pool.padding - 1))
                  : "",
              show::count(pool.tokens),
              range_text(show::count(pool.at_worst().tokens), show::count(pool.at_best().tokens)));
  text += ranks;
  if (pool.sliding_share > 0)
    text += say("Past {} tokens, a request takes {} less for each further one.", show::count(pool.window),
                show::percent(pool.sliding_share, 2));
  if (pool.state_tokens > 0)
    text += say("Each request also holds a fixed state worth {} tokens.", show::count(pool.state_tokens));
  return text;
}

Report fit_report(const Fit& fit) {
  const KvPool& pool = fit.asked.pool;
  const Replica& replica = fit.asked.replica;
  const std::string gpus =
      fmt::format("{} × {}", replica.gpus, replica.gpu.empty() ? show::gib(replica.gpu_memory) : replica.gpu);
  const std::string verdict =
      !fit.asked.fits ? "does not fit on " + gpus
                      : fmt::format("{} on {}{}", fit.asked.may_not_fit ? "may not fit" : "fits", gpus,
                                    pool.tokens ? fmt::format(", with a KV pool of {}{} tokens",
                                                              pool.measured ? "" : "about ", show::count(pool.tokens))
                                                : "");
  Document document{.title = "Model fit"};
  document.summary = {say("**The model {}.**", verdict) += context_text(fit), model_text(fit.model)};
  add_findings(document, fit.findings, false);
  document.heading("Memory");
  document.paragraph(pool_text(fit.model, pool) +=
                     pool.measured ? Text()
                                   : say("The engine's start-up log gives the real pool: pass it as `replica.from`."));
  Table table{{">GPUs", ">Tensor parallel", ">Pipeline stages", ">Weights a GPU", ">Pool a GPU", ">Pool tokens"}};
  for (const Placement& one : fit.smallest) {
    table.add({show::count(one.replica.gpus), show::count(one.replica.tensor_parallel()),
               show::count(one.replica.pipeline_parallel), show::gib(one.pool.weight_bytes),
               show::gib(one.pool.pool_bytes),
               show::count(one.pool.tokens) + (one.may_not_fit ? ", may not fit" : "")});
  }
  document.heading("The fewest GPUs that work");
  if (fit.smallest.empty()) {
    document.paragraph("No number of these GPUs up to 256 holds it.");
  } else {
    document.table(table);
  }

  Json body = {{"family", fit.model.shape->family},
               {"gpu", text_json(replica.gpu)},
               {"gpus", replica.gpus},
               {"parameters", exact_json(fit.model.parameters.value_or(fit.model.shape->parameters()))},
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
               {"smallest", list_json(fit.smallest, [](const Placement& one) {
                  return Json{{"gpus", one.replica.gpus},
                              {"pipeline_parallel", one.replica.pipeline_parallel},
                              {"pool_tokens", rounded_json(one.pool.tokens)}};
                })}};
  return {std::move(document), format_json_document("fit", std::move(body), fit.findings), "the model " + verdict,
          fit.findings};
}

}  // namespace capplan
