// `capplan fit` works out the size of a model's weights and KV cache on some GPUs.
#include <memory>

#include "capplan/model/config/read_model.h"
#include "capplan/plan/evidence/evidence_layers.h"
#include "capplan/report/reports.h"
#include "cli/commands/commands.h"

namespace capplan::cli {
namespace {

struct FitFlags {
  std::string config;
  KeyFlags keys;
  Strings assignments;
};

void declare_fit_flags(FlagParser& parser, FitFlags& flags) {
  parser.add_argument("CONFIG", flags.config, "The model's Hugging Face config.json").required();
  add_key_flag(parser, flags.keys, "replica.gpu"_key, "NAME", "The type of GPU, such as H100");
  add_key_flag(parser, flags.keys, "replica.gpus"_key, "NUMBER", "The number of GPUs in one replica (default: 1)");
  add_set_flag(parser, flags.assignments, "Set a model or replica key, such as model.weight_dtype=fp8");
  add_report_flags(parser, "fit");
  add_verify_flag(parser);
}

/// Resolves the config, the flags and --set as the layers of a plan, from the weakest to the strongest.
Inputs resolve_fit_inputs(const InputFiles& files, const FitFlags& flags) {
  const auto shape = std::make_shared<const ModelShape>(read_model_config(files));
  const std::string config_name = files.size() == 1 ? files[0].name() : "config.json";
  const PlanFile from_config{.top = {.layer = build_layer(*shape, {.value = Strings{config_name}})}};
  const PlanFile from_flags{.top = {.layer = parse_key_flags(flags.keys)}};
  const PlanFile from_assignments = read_assignments(flags.assignments);
  const ResolvedConfig resolved = load_part({&from_config, &from_flags, &from_assignments}, shape);

  // A fit needs no demand and no capacity.
  refuse_if_any(validate_settings(resolved.settings, resolved.inputs, {}, {"traffic", "capacity"}));
  if (!resolved.inputs.replica.gpu_memory) {
    refuse("", "capplan needs to know which GPU to use", "add --gpu H100, or --set replica.gpu_memory=80GB");
  }
  return resolved.inputs;
}

int run_fit_command(Session& session, const FitFlags& flags) {
  const Inputs inputs = resolve_fit_inputs(session.inputs.open_files({flags.config}), flags);
  const Maybe context = plus(inputs.traffic.mix.prompt, inputs.traffic.mix.output);
  return session.output.deliver_report(fit_report(compute_fit(inputs.model, inputs.replica, context)));
}

}  // namespace

Action define_fit_command(FlagParser& parser) { return make_action(parser, declare_fit_flags, run_fit_command); }

}  // namespace capplan::cli
