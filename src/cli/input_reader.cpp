#include "cli/input_reader.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "capplan/io/json.h"
#include "capplan/io/text_stream.h"
#include "capplan/report/reports.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"

namespace capplan::cli {
namespace {

/// A plan may be written in JSON too, so an opening brace alone does not tell.
bool looks_like_artifact(const InputFile& file) {
  if (!read_document_kind(file).empty()) return true;

  // A damaged artifact may lack one of these, and should still be refused as an artifact. No plan has either key.
  const Json start = parse_json_head(read_head(file));
  return start.contains("kind") || start.contains("format_version");
}

}  // namespace

InputFile InputReader::open_file(const std::string& argument) {
  if (argument != "-") {
    paths_read_.push_back(argument);
    return InputFile::at(argument);
  }

  if (has_read_stdin_)
    refuse("", "standard input can be read only once", "use - for only one input, and give a file for the other");
  has_read_stdin_ = true;
  paths_read_.push_back(console_.in_path);
  return InputFile::from_stream(console_.in);
}

InputFiles InputReader::open_files(const Strings& arguments) {
  InputFiles files = distinct_files(arguments, [&](const std::string& argument) {
    if (argument == "-") return InputFiles{open_file(argument)};
    return find_files("", argument);
  });
  for (const InputFile& file : files) paths_read_.push_back(file.path);
  return files;
}

ResolvedPlan InputReader::load_opened_plan(const InputFile& file, const Strings& assignments, LoadPurpose purpose) {
  ResolvedPlan plan = load_plan(read_plan_file(file), read_assignments(assignments), make_machine(), purpose);
  note_paths_read(plan.files_read);
  return plan;
}

ResolvedPlan InputReader::read_plan(const std::string& argument, const Strings& assignments, LoadPurpose purpose) {
  if (!argument.empty() || purpose != LoadPurpose::kEstimating)
    return load_opened_plan(open_file(argument), assignments, purpose);

  ResolvedPlan plan = load_plan({}, read_assignments(assignments), make_machine(), purpose);
  note_paths_read(plan.files_read);
  return plan;
}

Snapshot InputReader::read_plan_or_artifact(const std::string& argument, const Strings& assignments,
                                            LoadPurpose purpose) {
  const InputFile file = open_file(argument);
  if (!looks_like_artifact(file)) return take_snapshot(analyze_plan(load_opened_plan(file, assignments, purpose)));
  if (!assignments.empty()) refuse(file.path, "--set cannot change a saved plan", "give the YAML plan instead");
  return read_artifact(file);
}

PlanResult InputReader::analyze_plan(ResolvedPlan plan) const {
  return analyze(std::move(plan), [this](size_t done, size_t all) {
    progress_.update([&] { return fmt::format("simulating the what-ifs: {} of {}", done, all); });
  });
}

LogReadTuning InputReader::make_machine() const {
  constexpr size_t kLongestPathShown = 50;
  if (!console_.err_is_terminal) return {};
  return {.progress = [this](const std::string& path, double bytes) {
    progress_.update([&] {
      return fmt::format("reading {}: {} MiB", truncate_text(path, kLongestPathShown), show::count(bytes / kMiB));
    });
  }};
}

}  // namespace capplan::cli
