#include "cli/tasks/runs_file.h"

#include <fmt/format.h>

#include <filesystem>
#include <memory>

#include "capplan/benchmarks/read_sweep.h"
#include "capplan/report/reports.h"

namespace capplan::cli {
namespace {

std::string choose_runs_path(const OutputWriter& output) {
  std::string path = output.find_json_file();
  if (path.empty()) {
    refuse("", "a measurement needs a file to keep its runs in", "add -o capacity.json, or try --dry-run");
  }
  output.check_files_are_writable();
  return path;
}

[[noreturn]] void refuse_second_measurement(const std::string& path) {
  refuse(path, "another run of capplan measure is writing to this file",
         "wait until that run ends, or give -o another name");
}

}  // namespace

RunsFile::RunsFile(Session& session)
    : session_(session),
      path_(choose_runs_path(session.output)),
      lock_(path_, [this] { refuse_second_measurement(path_); }),
      known_text_(read_bytes(path_)) {
  if (!trim(known_text_).empty()) earlier_ = read_measurement(InputFile::at(path_));
}

Report RunsFile::build_report(const MeasurementRecord& record) const {
  const Sweep sweep{.record = std::make_shared<MeasurementRecord>(record),
                    .record_file = std::filesystem::path(path_).filename().string()};
  return measurement_report(build_curve(sweep, {}, record.slo));
}

void RunsFile::save(const MeasurementRecord& record, bool resumed) {
  const std::string current_text = read_bytes(path_);
  const bool replaces_earlier = !has_saved_ && !resumed;
  const bool was_changed_meanwhile = current_text != known_text_;
  if (!trim(current_text).empty() && (replaces_earlier || was_changed_meanwhile)) keep_backup();

  has_saved_ = true;
  known_text_ = session_.output.save_now(path_, current_text, build_report(record).json);
}

void RunsFile::keep_backup() {
  std::string backup = path_ + std::string(kReplacedSuffix);
  for (int number = 2; std::filesystem::exists(backup); ++number) {
    backup = fmt::format("{}.{}{}", path_, number, kReplacedSuffix);
  }
  std::filesystem::copy_file(path_, backup);
  session_.progress.print("the earlier measurement is kept as " + backup);
}

}  // namespace capplan::cli
