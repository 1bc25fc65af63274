// `capplan init` writes a plan to start from, which points at the evidence that it is given.
#include <filesystem>
#include <sstream>

#include "cli/commands/commands.h"
#include "cli/tasks/starter_evidence.h"

namespace capplan::cli {
namespace {

struct InitFlags {
  Strings evidence;
  Strings assignments;
};

void declare_init_flags(FlagParser& parser, InitFlags& flags) {
  parser.add_argument("FILE", flags.evidence,
                      "Input files: request logs, benchmark results, a config.json or an engine's start-up log");
  add_set_flag(parser, flags.assignments, "Write this key into the plan, such as cost.gpu_hour=3");
  add_text_output_flag(parser);
}

/// Returns where the plan will be, which the paths in it are relative to. Without -o, that is the current folder.
std::string choose_starter_path(const Strings& output_files) {
  if (output_files.empty()) return "plan.yaml";
  if (output_files.size() > 1) refuse("", "init writes only one plan", "give -o only once");

  std::error_code error;
  if (std::filesystem::exists(output_files[0], error)) {
    refuse(output_files[0], "this file already exists, and init does not replace files",
           "remove the file first, or give -o another name");
  }
  return output_files[0];
}

/// A --set can be sound by itself, and still clash with what the starter plan has.
void check_starter_is_readable(const std::string& text) {
  try {
    std::istringstream stream(text);
    refuse_if_any(read_plan_file(InputFile::from_stream(stream)).errors);
  } catch (const InputError& error) {
    refuse("", "--set would make a plan that cannot be read: " + error.diagnostics()[0].message,
           "set one key at a time, such as slo.ttft=1s, or edit the plan afterwards");
  }
}

int run_init_command(Session& session, const InitFlags& flags) {
  const std::string path = choose_starter_path(session.output.options().files);
  refuse_if_any(read_assignments(flags.assignments).errors);

  const std::string text =
      starter_plan(gather_starter_evidence(session.inputs, flags.evidence, path), flags.assignments);
  check_starter_is_readable(text);
  return session.output.deliver_text(text);
}

}  // namespace

Action define_init_command(FlagParser& parser) { return make_action(parser, declare_init_flags, run_init_command); }

}  // namespace capplan::cli
