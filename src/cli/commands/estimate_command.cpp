// `capplan estimate` gives a first range of GPUs and cost, before there is a server to measure.
#include <filesystem>

#include "capplan/report/reports.h"
#include "capplan/util/encoding.h"
#include "cli/commands/commands.h"

namespace capplan::cli {
namespace {

struct EstimateFlags {
  std::string plan;
  std::string model;
  KeyFlags keys;
  std::string pool;
  Strings assignments;
};

void declare_estimate_flags(FlagParser& parser, EstimateFlags& flags) {
  parser.add_argument("PLAN", flags.plan, "A YAML plan, which needs no capacity. You can use the flags below instead");
  parser.add_option("--model", flags.model, "MODEL",
                    "The model, as a config.json or a well-known name such as 'Llama 70B'");
  KeyFlags& keys = flags.keys;
  add_key_flag(parser, keys, "replica.gpu"_key, "NAME", "The type of GPU, such as H100");
  add_key_flag(parser, keys, "replica.gpus"_key, "NUMBER",
               "The number of GPUs in one replica (default: the best of a few sizes)");
  add_key_flag(parser, keys, "traffic.requests_per_day"_key, "NUMBER", "The number of requests per day, such as 2M");
  add_key_flag(parser, keys, "traffic.peak_rps"_key, "NUMBER",
               "The requests per second at the peak, instead of --requests-per-day");
  add_key_flag(parser, keys, "cost.gpu_hour"_key, "AMOUNT", "The price of one GPU per hour");
  parser.add_option("--pool", flags.pool, "NAME", "The pool to estimate, if the plan has several");
  add_set_flag(parser, flags.assignments, "Set any plan key, such as traffic.mean_prompt_tokens=4000");
  add_report_flags(parser, "estimate");
  add_verify_flag(parser);
}

/// Returns the flags as the assignments of --set that they stand for, and then the user's own.
Strings list_estimate_assignments(const EstimateFlags& flags) {
  // A wrong value is reported here, under the name of its flag.
  Strings assignments;
  for (const auto& [key, unused] : parse_key_flags(flags.keys).settings) {
    assignments.push_back(key + "=" + double_quoted(flags.keys.at(key)));
  }

  std::error_code error;
  if (flags.model.ends_with(".json") || std::filesystem::exists(flags.model, error)) {
    assignments.push_back("model.from=" + double_quoted(flags.model));
  } else if (!flags.model.empty()) {
    assignments.emplace_back("model.from=null");
    assignments.push_back("model.name=" + double_quoted(flags.model));
  }
  assignments.insert(assignments.end(), flags.assignments.begin(), flags.assignments.end());
  return assignments;
}

/// The flags reach the plan as assignments, but an error must not blame a --set that the user never gave.
Diagnostics remove_made_up_places(Diagnostics diagnostics, const Strings& own_assignments) {
  for (Diagnostic& diagnostic : diagnostics) {
    const auto sets_its_key = [&](const std::string& assignment) {
      return is_under(diagnostic.key, trim(split(assignment, '=')[0]));
    };
    const bool is_about_a_key = diagnostic.place.file == "--set" && !diagnostic.key.empty();
    if (is_about_a_key && std::ranges::none_of(own_assignments, sets_its_key)) diagnostic.place = {};
  }
  return diagnostics;
}

Estimate estimate_from_flags(Session& session, const EstimateFlags& flags) {
  try {
    const ResolvedPlan plan =
        session.inputs.read_plan(flags.plan, list_estimate_assignments(flags), LoadPurpose::kEstimating);
    return estimate_pool(plan, choose_pool(plan, flags.pool));
  } catch (const InputError& error) {
    throw InputError(remove_made_up_places(error.diagnostics(), flags.assignments));
  }
}

int run_estimate_command(Session& session, const EstimateFlags& flags) {
  return session.output.deliver_report(estimate_report(estimate_from_flags(session, flags)));
}

}  // namespace

Action define_estimate_command(FlagParser& parser) {
  return make_action(parser, declare_estimate_flags, run_estimate_command);
}

}  // namespace capplan::cli
