#include "capplan/model/config/read_model.h"
#include "capplan/plan/evidence/evidence_layers.h"
#include "capplan/report/reports.h"
#include "cli/flag_values.h"

namespace capplan::cli {

int fit_command(Session& session, const FitOptions& options) {
  const InputFiles files = session.files({options.config});
  const auto shape = std::make_shared<const ModelShape>(read_model_config(files));
  const PlanFile config{.top = {.layer = capplan::layer_of(
                                    *shape, {.value = Strings{files.size() == 1 ? files[0].name() : "config.json"}})}};
  const PlanFile flags{.top = {.layer = layer_of(options.keys)}};
  const PlanFile overrides = read_assignments(options.assignments);
  Resolved resolved = load_part({&config, &flags, &overrides}, shape);

  // A fit needs no demand and no capacity.
  refuse_if_any(problems_of(resolved.settings, resolved.inputs, {}, {"traffic", "capacity"}));
  if (!resolved.inputs.replica.gpu_memory)
    refuse("", "the GPU is not named", "add --gpu H100, or --set replica.gpu_memory=80GB");
  const Inputs& inputs = resolved.inputs;
  const Maybe context = plus(inputs.traffic.mix.prompt, inputs.traffic.mix.output);
  return session.deliver(fit_report(fit_of(inputs.model, inputs.replica, context)));
}

}  // namespace capplan::cli
