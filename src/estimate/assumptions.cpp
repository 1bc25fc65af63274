#include "estimate/assumptions.h"

#include <fmt/format.h>

#include "capplan/model/known_models.h"
#include "capplan/plan/evidence/evidence_layers.h"
#include "capplan/plan/keys/values.h"
#include "capplan/sizing/demand.h"
#include "capplan/util/encoding.h"

namespace capplan {
namespace {

class AssumptionMaker {
 public:
  explicit AssumptionMaker(ResolvedConfig& resolved) : resolved_(resolved) {}

  std::vector<Assumption> make() {
    assume_model();
    check_gpu();
    assume_peak();
    assume_lengths();
    assume_slo();
    refuse_if_any(errors_);

    refresh_inputs(resolved_);
    const std::string problem = find_parallelism_problem(resolved_.inputs.model, resolved_.inputs.replica);
    if (!problem.empty())
      report("replica.gpus"_key, problem,
             "choose another number of GPUs, or leave the number out so that capplan chooses it");
    refuse_if_any(errors_);
    return std::move(assumptions_);
  }

 private:
  void report(const std::string& key, std::string message, std::string fix) {
    const Setting* setting = find_setting(resolved_.settings, key);
    errors_.push_back({setting != nullptr ? setting->from.place : Place(), key, std::move(message), std::move(fix)});
  }

  void assume(const char* key, double value, const char* reason) {
    resolved_.settings[key] = {.value = value};
    assumptions_.push_back({key, show_value(key, value), reason});
  }

  void assume_model() {
    const Model& model = resolved_.inputs.model;
    if (model.shape) return;
    if (model.parameters && model.weight_dtype && model.layers && model.kv_heads && model.head_dim) return;

    const std::optional<KnownModel> known = find_known_model(model.name);
    if (!known) {
      constexpr size_t kLongestName = 60;
      const std::string problem = model.name.empty()
                                      ? "an estimate needs to know which model you will run"
                                      : fmt::format("capplan does not know the dimensions of the model \"{}\"",
                                                    truncate_text(model.name, kLongestName));
      return report("model.name"_key, problem,
                    fmt::format("give its config.json with --model or model.from, or name one of {}",
                                format_list(list_known_models(), "or")));
    }

    // What the plan states about the model stays as it is.
    Layer layer = build_layer(known->shape, {.value = Strings{known->name}});
    if (known->weight_dtype) layer.settings["model.weight_dtype"_key].value = name_of(*known->weight_dtype);
    const bool has_dtype = resolved_.settings.contains("model.weight_dtype"_key);
    resolved_.settings.merge(layer.settings);
    resolved_.digest.shape = std::make_shared<ModelShape>(known->shape);

    assumptions_.push_back(
        {"model.from"_key, known->name, "The name matches this model, whose dimensions capplan knows."});
    if (has_dtype || known->weight_dtype) return;
    assumptions_.push_back({"model.weight_dtype"_key, name_of(known->shape.dtype),
                            "The model's maker publishes the weights in this format."});
  }

  void check_gpu() {
    if (find_gpu(resolved_.inputs.replica.gpu) != nullptr) return;
    Strings names;
    for (const Gpu& gpu : gpu_catalogue()) names.emplace_back(gpu.name);
    report("replica.gpu"_key, "an estimate needs a GPU whose speed capplan knows",
           fmt::format("set --gpu or replica.gpu to one of {}", format_list(names, "or")));
  }

  void assume_peak() {
    const Traffic& traffic = resolved_.inputs.traffic;
    if (traffic.peak_rps) return;
    if (!compute_demand(traffic).mean_rps) {
      return report("traffic.requests_per_day"_key, "an estimate needs the amount of traffic",
                    "give --requests-per-day or --peak-rps, or set one of them under traffic in the plan");
    }
    if (traffic.peak_ratio || traffic.peak_hour_share) return;

    assume("traffic.peak_hour_share"_key, 0.1,
           "A large public service had 9.7% of a day's requests in its busiest hour.");
    if (is_stated(resolved_.settings, "traffic.burst"_key)) return;
    assume("traffic.burst"_key, 1.3,
           "The busiest minutes of a large public service were this much busier than its busiest hour.");
  }

  void assume_lengths() {
    const RequestMix mix = compute_demand(resolved_.inputs.traffic).mix;
    if (!mix.prompt) {
      assume("traffic.mean_prompt_tokens"_key, 1150,
             "This is the mean prompt length in Azure's public trace of conversations.");
    }
    if (!mix.output)
      assume("traffic.mean_output_tokens"_key, 210,
             "This is the mean output length in Azure's public trace of conversations. A reasoning model writes far "
             "more.");

    if (mix.prompt == 0.0 || mix.output == 0.0 || resolved_.inputs.capacity.phase != Phase::kBoth ||
        !resolved_.inputs.model.kv_cache) {
      report("traffic.mean_output_tokens"_key,
             "capplan can estimate only a pool that both reads prompts and generates output",
             "for embeddings, or for separate prefill and decode pools, run `capplan measure` on a replica");
    }
  }

  void assume_slo() {
    if (resolved_.inputs.slo.has_limit()) return;
    assume("slo.ttft"_key, 2,
           "This is how long a user will wait for the first token. It applies at the 99th percentile.");
    assume("slo.tpot"_key, 0.06, "This is the time per output token after the first. It is faster than people read.");
  }

  ResolvedConfig& resolved_;
  std::vector<Assumption> assumptions_;
  Diagnostics errors_;
};

}  // namespace

std::vector<Assumption> add_assumptions(ResolvedConfig& resolved) { return AssumptionMaker(resolved).make(); }

}  // namespace capplan
