#include <fmt/format.h>

#include <ctime>

#include "capplan/benchmarks/read_sweep.h"
#include "capplan/http/url.h"
#include "capplan/measure/measure.h"
#include "capplan/measure/openai/client.h"
#include "capplan/plan/keys/values.h"
#include "capplan/report/reports.h"
#include "capplan/util/show.h"
#include "cli/flag_values.h"
#include "cli/interrupts.h"
#include "cli/output/file_lock.h"

namespace capplan::cli {
namespace {

constexpr double kDefaultWindows = 24;  // two hours at the default window
constexpr double kFewestWindows = 1.5;

double seconds_to_spend(const MeasureOptions& options, double window) {
  if (options.time.empty()) return kDefaultWindows * window;
  const double seconds = duration_flag("--time", options.time);
  if (seconds < kFewestWindows * window) {
    refuse(Place::in_line("--time", 0, options.time, 0),
           fmt::format("one run replays traffic.window, which is {}, and does not fit in this time",
                       show::duration(window)),
           fmt::format("a search takes about {}; or shorten traffic.window", show::duration(12 * window)));
  }
  return seconds;
}

Count replicas_tested(const MeasureOptions& options) {
  if (!options.replicas) return std::ssize(options.urls);
  if (options.urls.size() > 1)
    refuse("", "--replicas counts the replicas behind one router, and there are several URLs",
           "give the router's URL alone, or leave --replicas out");
  return *options.replicas;
}

/// Of everything that the runs depend on, and that capplan can know.
std::string settings_digest_of(const Resolved& pool, const measure::Workload& workload,
                               const MeasurementRecord& record) {
  std::string text =
      fmt::format("{} {} {} {} {}", workload.digest(), record.model, record.api, record.replicas, record.own_router);
  for (const auto& [key, setting] : pool.settings) {
    if (conditions_measurement(key) || key == "capacity.source"_key)
      text += fmt::format("\n{} {}", key, show_value(key, setting.value));
  }
  return digest_of(text);
}

std::string urls_digest_of(const openai::Servers& servers) {
  Strings urls;
  for (const openai::Address& address : servers.addresses) urls.push_back(url_without_credentials(address.base));
  std::ranges::sort(urls);
  return digest_of(join(urls, " "));
}

std::string status_line(const measure::SearchStatus& status) {
  Strings parts = {status.activity};
  if (status.passing_rps) parts.push_back(show::number(status.passing_rps) + " passes");
  if (status.failing_rps) parts.push_back(show::number(status.failing_rps) + " fails");
  parts.push_back(show::duration(std::round(status.seconds_left)) + " left");
  return join(parts, " | ");
}

std::string choose_runs_path(const Session& session) {
  std::string path = session.json_file();
  if (path.empty())
    refuse("", "a measurement needs a file to keep its runs in", "add -o capacity.json, or try --dry-run");
  session.check_outputs();
  return path;
}

/// The -o file that holds the runs. Whatever happens, it is whole, and no earlier measurement is lost.
class RunsFile {
 public:
  explicit RunsFile(Session& session)
      : session_(session),
        path_(choose_runs_path(session)),
        lock_(path_, [this] { refuse_second_run(); }),
        known_text_(read_bytes(path_)) {
    if (!trim(known_text_).empty()) earlier_ = read_measurement(InputFile::at(path_));
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::optional<MeasurementRecord>& earlier() const { return earlier_; }

  [[nodiscard]] Report report_of(const MeasurementRecord& record) const {
    const Sweep sweep{.record = std::make_shared<MeasurementRecord>(record),
                      .record_file = std::filesystem::path(path_).filename().string()};
    return measurement_report(curve_of(sweep, {}, record.slo));
  }

  /// First copies aside what the record does not go on from: an earlier measurement, or another program's change.
  void save(const MeasurementRecord& record, bool goes_on) {
    const std::string text = read_bytes(path_);
    const bool replaces_earlier = !std::exchange(has_saved_, true) && !goes_on;
    if (!trim(text).empty() && (replaces_earlier || text != known_text_)) keep_copy();
    known_text_ = session_.save(path_, text, report_of(record).json);
  }

 private:
  [[noreturn]] void refuse_second_run() const {
    refuse(path_, "another run of capplan measure is writing to it",
           "wait until that one ends, or give -o another name");
  }

  void keep_copy() {
    std::string kept = path_ + std::string(kReplacedSuffix);
    for (int number = 2; std::filesystem::exists(kept); ++number)
      kept = fmt::format("{}.{}{}", path_, number, kReplacedSuffix);
    std::filesystem::copy_file(path_, kept);
    session_.tell("the earlier measurement is kept as " + kept);
  }

  Session& session_;
  std::string path_;
  FileLock lock_;
  std::string known_text_;  ///< What the file held when this run last read or wrote it.
  std::optional<MeasurementRecord> earlier_;
  bool has_saved_ = false;
};

/// How long a first request may take: a window, or longer where the SLO allows it, within a third of the time.
double first_patience(const MeasurementPreview& preview, const Slo& slo) {
  const double longest_limit = std::max(slo.limits[kTtft], slo.limits[kE2e]).value_or(0);
  return std::min(std::max(preview.record.window_seconds, 3 * longest_limit), preview.seconds / 3);
}

/// Without a JSON file among the outputs, the runs go to the one that `capacity.from` names. A piped plan has no folder
/// for it.
void keep_runs_where_the_plan_reads_them(Session& session, const MeasureOptions& options, const Resolved& pool) {
  const Strings from = list_of(pool.settings, "capacity.from"_key);
  const bool is_one_file =
      from.size() == 1 && from[0].ends_with(".json") && from[0].find_first_of("*?[") == std::string::npos;
  if (is_one_file && options.plan != "-" && session.json_file().empty())
    session.write_too((std::filesystem::path(options.plan).parent_path() / from[0]).string());
}

int measure_pool(Session& session, const MeasureOptions& options, const Resolved& pool, const openai::Servers& servers,
                 const MeasurementPreview& preview, double started) {
  RunsFile file(session);
  session.tell(preview_line(preview));
  const Interrupts interrupts;
  // What is left is for writing the result.
  const double deadline = started + preview.seconds - std::min(0.02 * preview.seconds, 5.0);
  const openai::Connection connection = openai::connect(servers,
                                                        {.model = options.model,
                                                         .plan_model = pool.inputs.model.name,
                                                         .embeddings = preview.embeddings,
                                                         .mean_prompt = round_down(*preview.record.mix.prompt),
                                                         .idle_timeout = first_patience(preview, pool.inputs.slo),
                                                         .deadline = deadline},
                                                        Interrupts::came);
  const measure::Workload workload = measure::build_workload(pool, connection.longest_context);
  MeasurementRecord record = preview.record;
  record.model = connection.model;
  record.measured_on = Date::from_seconds(std::time(nullptr)).text();
  record.api = name_of(connection.api);
  record.settings_digest = settings_digest_of(pool, workload, record);
  record.urls_digest = urls_digest_of(servers);
  session.tell(fmt::format("{} answers on {}", record.model.empty() ? "the server" : record.model, record.api));

  const measure::Observer observer{
      .on_progress =
          [&](const measure::SearchStatus& status) { session.show_progress([&] { return status_line(status); }); },
      .on_step_done = [&](const measure::SearchStatus& status) { session.tell(status_line(status)); },
      .save = [&](const MeasurementRecord& so_far, bool goes_on) { file.save(so_far, goes_on); }};
  const measure::MeasurementOutcome outcome =
      measure::measure_capacity(*connection.transport, workload, record, file.earlier(), deadline, observer);
  if (outcome.problem.empty()) {
    file.save(outcome.record, outcome.resumed);
    return session.deliver(file.report_of(outcome.record));
  }
  Strings advice;
  if (!outcome.fix.empty()) advice.push_back(outcome.fix);
  if (!outcome.record.runs.empty()) {
    advice.push_back(fmt::format("{} keeps the {}, and the same command goes on from there", file.path(),
                                 show::plural(outcome.record.runs.size(), "finished run")));
  }
  refuse("", outcome.problem, join(advice, "; "));
}

}  // namespace

int measure_command(Session& session, const MeasureOptions& options) {
  const double started = steady_seconds();
  const openai::Servers servers = openai::parse_servers(options.urls, options.headers, session.console().openai_key);
  const Count replicas = replicas_tested(options);
  const ResolvedPlan plan = session.plan(session.file(options.plan), options.assignments, Purpose::kMeasuring);
  const Resolved& pool = chosen_pool(plan, options.pool).base;
  const measure::Workload workload = measure::build_workload(pool);

  MeasurementPreview preview{.record = measure::make_blank_record(workload, pool.inputs.slo),
                             .seconds = seconds_to_spend(options, workload.window),
                             .embeddings = workload.embeddings};
  preview.record.replicas = replicas;
  preview.record.own_router = options.replicas.has_value();
  for (const openai::Address& address : servers.addresses) preview.urls.push_back(address.shown);
  for (const measure::RequestSpec& spec : workload.typical_requests()) {
    preview.prompts.add(spec.prompt);
    preview.outputs.add(spec.output);
  }
  keep_runs_where_the_plan_reads_them(session, options, pool);
  if (!options.dry_run) return measure_pool(session, options, pool, servers, preview, started);
  session.write_no_files();
  return session.deliver(preview_report(preview));
}

}  // namespace capplan::cli
