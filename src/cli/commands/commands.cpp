#include "cli/commands/commands.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <filesystem>

#include "capplan/plan/keys/fields.h"

namespace capplan::cli {
namespace {

// The first is the default, and the overview lists them in this order.
constexpr auto kCommands = std::to_array<Command>({
    {"plan", "PLAN", "Work out how many GPUs you need, what they cost, and when to order", define_plan_command},
    {"estimate", "estimate [PLAN]", "Estimate a rough range of GPUs and cost, without a server",
     define_estimate_command},
    {"measure", "measure PLAN --url URL", "Measure how much of your traffic one replica serves within the SLO",
     define_measure_command},
    {"simulate", "simulate PLAN", "Simulate a fleet, and show its latencies, cache hits and KV cache use",
     define_simulate_command},
    {"headroom", "headroom PLAN", "Show how much traffic a fleet or a budget can serve, and until when",
     define_headroom_command},
    {"diff", "diff OLD NEW", "Show what changed between two plans, and what each change costs", define_diff_command},
    {"check", "check PLAN ACTUALS...", "Compare a plan with what really happened, and plan again",
     define_check_command},
    {"profile", "profile LOG...", "Find the peak load, request lengths and growth in request logs",
     define_profile_command},
    {"capacity", "capacity RESULT...", "Find a replica's capacity within the SLO from benchmark results",
     define_capacity_command},
    {"fit", "fit CONFIG --gpu NAME", "Work out whether a model fits on a replica, and the size of its KV cache",
     define_fit_command},
    {"chargeback", "chargeback PLAN", "Divide a month's bill among tenants", define_chargeback_command},
    {"export", "export PLAN WHAT", "Write Prometheus alert rules, KEDA autoscalers or a load test",
     define_export_command},
    {"init", "init [FILE...]", "Write a plan to start from, using any input files that you have", define_init_command},
    {"schema", "schema [WHAT]", "Print a JSON Schema or a reference page, such as the list of plan keys",
     define_schema_command},
});

/// Without this check, `capplan dif a b` would be an error about a plan file named "dif".
void check_not_misspelt_command(const std::string& word) {
  Strings names;
  for (const Command& command : kCommands) names.emplace_back(command.name);
  const std::string meant = find_closest_name(word, names);
  if (meant.empty() || !is_name(word) || !is_letter(word[0])) return;

  std::error_code error;
  if (std::filesystem::exists(word, error)) return;
  refuse("", fmt::format("\"{}\" is neither a command nor a file", word),
         fmt::format("did you mean capplan {}?", meant));
}

}  // namespace

const Command& take_command(Strings& arguments) {
  assert(!arguments.empty());
  const auto named = std::ranges::find(kCommands, arguments[0], &Command::name);
  if (named == kCommands.end()) {
    check_not_misspelt_command(arguments[0]);
    return kCommands[0];
  }
  arguments.erase(arguments.begin());
  return *named;
}

std::string format_overview() {
  std::string text =
      "capplan plans GPU capacity for LLM inference. You describe your traffic, your latency targets (the SLO) and\n"
      "your prices in a YAML file, called a plan. capplan tells you how many GPUs to order, by when, and at what "
      "cost.\n\n"
      "Usage:\n";
  for (const Command& command : kCommands) text += fmt::format("  capplan {:<23} {}\n", command.usage, command.purpose);
  return text +
         "\n"
         "Where to start:\n"
         "  If you have no server yet, get a rough range of GPUs:\n"
         "    capplan estimate --model 'Llama 70B' --gpu H100 --requests-per-day 2M\n"
         "  If you have a request log and a test server that you can overload:\n"
         "    1. capplan init requests.csv -o plan.yaml                  Write a plan, then fill in its TODOs\n"
         "    2. capplan measure plan.yaml --url http://localhost:8000   Measure the capacity of one replica\n"
         "    3. capplan plan.yaml                                       Read what to order\n\n"
         "Reports go to standard output. Add -o FILE to write a .md, .json or .html file instead.\n"
         "The exit code is 0 on success, 1 if the plan or a check fails, and 2 if the command could not run.\n"
         "Run capplan COMMAND --help to see a command's flags, or capplan plan --help for those of capplan PLAN.\n"
         "Run capplan --version to see the version.\n";
}

}  // namespace capplan::cli
