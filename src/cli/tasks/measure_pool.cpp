#include "cli/tasks/measure_pool.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "capplan/http/url.h"
#include "capplan/measure/measure.h"
#include "capplan/plan/keys/values.h"
#include "capplan/util/show.h"
#include "cli/interrupts.h"
#include "cli/tasks/runs_file.h"

namespace capplan::cli {
namespace {

/// Covers everything that the runs depend on, as far as capplan can know it.
std::string compute_settings_digest(const ResolvedConfig& pool, const Workload& workload,
                                    const MeasurementRecord& record) {
  std::string text =
      fmt::format("{} {} {} {} {}", workload.digest(), record.model, record.api, record.replicas, record.own_router);
  for (const auto& [key, setting] : pool.settings) {
    if (affects_measurement(key) || key == "capacity.source"_key) {
      text += fmt::format("\n{} {}", key, show_value(key, setting.value));
    }
  }
  return compute_digest(text);
}

/// The file keeps only this digest, so that it can be shared without showing internal addresses.
std::string compute_urls_digest(const openai::Servers& servers) {
  Strings urls;
  for (const openai::Address& address : servers.addresses) urls.push_back(url_without_credentials(address.base));
  std::ranges::sort(urls);
  return compute_digest(join(urls, " "));
}

std::string format_search_status(const measure::SearchStatus& status) {
  Strings parts = {status.activity};
  if (status.passing_rps) parts.push_back(show::number(status.passing_rps) + " requests/s passes");
  if (status.failing_rps) parts.push_back(show::number(status.failing_rps) + " requests/s fails");
  parts.push_back(show::duration(std::round(status.seconds_left)) + " left");
  return join(parts, " | ");
}

/// Leaves a little of the time for writing the result.
double compute_search_deadline(const MeasureJob& job) {
  constexpr double kReservedShare = 0.02;
  constexpr double kMostReservedSeconds = 5;
  return job.started + job.seconds - std::min(kReservedShare * job.seconds, kMostReservedSeconds);
}

openai::ConnectOptions make_connect_options(const MeasureJob& job, const ResolvedConfig& pool,
                                            const MeasurementPreview& preview) {
  // A first request may take a window, or longer where the SLO allows it, but no more than a third of the time.
  const auto& limits = pool.inputs.slo.limits;
  const double longest_limit = std::max(limits[kTtft], limits[kE2e]).value_or(0);
  const double wanted_timeout = std::max(preview.record.window_seconds, 3 * longest_limit);
  return {.model = job.model,
          .plan_model = pool.inputs.model.name,
          .embeddings = preview.embeddings,
          .mean_prompt = round_down(*preview.record.mix.prompt),
          .idle_timeout = std::min(wanted_timeout, job.seconds / 3),
          .deadline = compute_search_deadline(job)};
}

measure::Observer make_observer(ProgressLine& progress, RunsFile& file) {
  measure::Observer observer;
  observer.on_progress = [&](const measure::SearchStatus& status) {
    progress.update([&] { return format_search_status(status); });
  };
  observer.on_step_done = [&](const measure::SearchStatus& status) { progress.print(format_search_status(status)); };
  observer.save = [&](const MeasurementRecord& record, bool resumed) { file.save(record, resumed); };
  return observer;
}

[[noreturn]] void refuse_unfinished_measurement(const measure::MeasurementOutcome& outcome, const std::string& path) {
  Strings advice;
  if (!outcome.fix.empty()) advice.push_back(outcome.fix);
  if (!outcome.record.runs.empty()) {
    advice.push_back(fmt::format("{} keeps the {}. Run the same command again to continue from there", path,
                                 show::plural(outcome.record.runs.size(), "finished run")));
  }
  refuse("", outcome.problem, join(advice, "; "));
}

}  // namespace

MeasurementPreview build_measurement_preview(const MeasureJob& job, const Workload& workload, const Slo& slo) {
  MeasurementPreview preview{
      .record = measure::make_blank_record(workload, slo), .seconds = job.seconds, .embeddings = workload.embeddings};
  preview.record.replicas = job.replicas_behind_router.value_or(std::ssize(job.servers.addresses));
  preview.record.own_router = job.replicas_behind_router.has_value();
  for (const openai::Address& address : job.servers.addresses) preview.urls.push_back(address.shown);
  for (const RequestSpec& spec : workload.typical_requests()) {
    preview.prompts.add(spec.prompt);
    preview.outputs.add(spec.output);
  }
  return preview;
}

int measure_pool(Session& session, const MeasureJob& job, const ResolvedConfig& pool,
                 const MeasurementPreview& preview) {
  RunsFile file(session);
  session.progress.print(describe_planned_load(preview));
  const InterruptGuard interrupt_guard;
  const openai::Connection connection =
      openai::connect(job.servers, make_connect_options(job, pool, preview), InterruptGuard::was_interrupted);

  // The workload is built again, because the server may have reported a shorter context than the plan knows of.
  const Workload workload = build_workload(pool, connection.server.max_context);
  MeasurementRecord record = preview.record;
  record.model = connection.model;
  record.server = connection.server;
  record.measured_on = Date::from_seconds(std::time(nullptr)).text();
  record.api = name_of(connection.api);
  record.settings_digest = compute_settings_digest(pool, workload, record);
  record.urls_digest = compute_urls_digest(job.servers);
  session.progress.print(
      fmt::format("{} is responding on the {} API", record.model.empty() ? "the server" : record.model, record.api));

  const measure::MeasurementOutcome outcome =
      measure::measure_capacity(*connection.transport, workload, record, file.earlier(), compute_search_deadline(job),
                                make_observer(session.progress, file));
  if (!outcome.problem.empty()) refuse_unfinished_measurement(outcome, file.path());
  file.save(outcome.record, outcome.resumed);
  return session.output.deliver_report(file.build_report(outcome.record));
}

}  // namespace capplan::cli
