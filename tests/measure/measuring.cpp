#include "measure/measuring.h"

#include <sstream>

#include "capplan/plan/load_plan.h"
#include "capplan/report/reports.h"

namespace capplan::test {

std::vector<TrueRequest> made_up_traffic(unsigned seed, double rps, double seconds, double busy_from,
                                         double busy_seconds) {
  Random random(seed);
  std::vector<TrueRequest> traffic;
  for (double time = 0; time < seconds;) {
    const bool busy = time >= busy_from && time < busy_from + busy_seconds;
    time -= std::log(1 - random.real(0, 1)) / (busy ? 1.5 * rps : rps);
    traffic.push_back(
        {time, random.chance(0.05) ? random.whole(3000, 6000) : random.whole(200, 1500), random.whole(4, 24)});
  }
  return traffic;
}

std::string log_of(const std::vector<TrueRequest>& traffic) {
  std::string log = "timestamp,prompt_tokens,output_tokens\n";
  for (const TrueRequest& one : traffic)
    log += fmt::format("{:.6f},{},{}\n", kLogStart + one.time, one.prompt, one.output);
  return log;
}

measure::TrafficWindow make_even_window(size_t count, double seconds, Count first_prompt, WindowRole role) {
  measure::TrafficWindow window{
      .role = role, .seconds = seconds, .known_until = seconds, .log_rps = count / seconds, .end = count};
  for (size_t i = 0; i < count; ++i) {
    window.requests.push_back({(i + 0.5) * seconds / count, {first_prompt + static_cast<Count>(i), 10, 3}});
  }
  return window;
}

measure::Workload make_even_workload(size_t count, double seconds) {
  return {.window = seconds, .mix = {100, 3, 0}, .log_windows = {make_even_window(count, seconds)}};
}

ResolvedConfig pool_to_measure(const std::string& yaml) {
  std::istringstream in(yaml);
  return load_plan(read_plan_file(InputFile::from_stream(in)), {}, {}, LoadPurpose::kMeasuring).pools[0].base;
}

Measured measure_on(SimulatedFleet& fleet, const ResolvedConfig& pool, double seconds,
                    const std::optional<MeasurementRecord>& earlier) {
  const measure::Workload workload = measure::build_workload(pool);
  MeasurementRecord record = measure::make_blank_record(workload, pool.inputs.slo);
  record.model = "simulated";
  record.replicas = static_cast<Count>(fleet.address_count());
  record.settings_digest = workload.digest();
  Measured measured{measure::measure_capacity(fleet, workload, record, earlier, fleet.now() + seconds)};
  measured.curve =
      build_curve({.record = std::make_shared<MeasurementRecord>(measured.outcome.record)}, {}, record.slo);
  measured.json = measurement_report(measured.curve).json;
  return measured;
}

}  // namespace capplan::test
