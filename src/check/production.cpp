#include "capplan/check/production.h"

namespace capplan {
namespace {

constexpr double kBandWidth = 1.05;
constexpr double kAsHeavy = 1.1;        // a minute's mean lengths wander by about this much
constexpr Count kIncidentMinutes = 15;  // of calm, between one incident and the next

struct Minute {
  Count minute = 0;
  const Served* served = nullptr;
  bool can_refute = false;  ///< no heavier than planned, and below the plan's capacity
};

class Prover {
 public:
  Prover(const ServiceRecord& record, const PlannedService& plan) : record_(record), plan_(plan) {}

  Production prove() {
    found_.attainment = record_.total().attainment(plan_.slo);
    find_worst_window();
    if (plan_.is_mixed) return found_;
    bool is_climbing = record_.unseen.empty();  // a limit that was not seen may have been missed
    for (const auto& [band, minutes] : minutes_by_band()) {
      const Served served = sum_of(minutes);
      if (!is_enough(served)) continue;
      const double edge = std::pow(kBandWidth, band);
      found_.bands.push_back({edge, static_cast<double>(served.judged), *served.attainment(plan_.slo)});
      is_climbing = is_climbing && !fails(served);
      if (is_climbing) found_.proven_rps = edge;
      if (!found_.refuted_rps && fails(served) && refutes(minutes)) found_.refuted_rps = edge;
    }
    return found_;
  }

 private:
  [[nodiscard]] bool is_enough(const Served& served) const {
    return !exceeds(10 / plan_.slo.allowance(), served.judged);
  }
  [[nodiscard]] bool fails(const Served& served) const {
    return exceeds(1 - plan_.slo.allowance(), served.attainment(plan_.slo).value_or(1));
  }
  static Served sum_of(const std::vector<Minute>& minutes) {
    Served sum;
    for (const Minute& one : minutes) sum.add(*one.served);
    return sum;
  }

  void find_worst_window() {
    const Count length = std::max<Count>(1, round_up(plan_.window / 60));
    for (auto first = record_.minutes.begin(); first != record_.minutes.end(); ++first) {
      Served window;
      for (auto next = first; next != record_.minutes.end() && next->first < first->first + length; ++next)
        window.add(next->second);
      const Maybe attainment = window.attainment(plan_.slo);
      if (window.judged < 1 / plan_.slo.allowance() ||
          (found_.worst_attainment && attainment >= found_.worst_attainment))
        continue;
      found_.worst_attainment = attainment;
      found_.worst_start = first->first * 60;
    }
  }

  /// A minute of lighter requests counts for less, and one of heavier requests for no more.
  [[nodiscard]] std::map<Count, std::vector<Minute>> minutes_by_band() const {
    const Maybe planned_prompt = times(plan_.mix.prompt, 1 - plan_.mix.cache_hit.value_or(0));
    std::map<Count, std::vector<Minute>> bands;
    for (const auto& [minute, served] : record_.minutes) {
      const Maybe rps =
          over(served.requests / 60.0, served.replicas > 0 ? served.replicas : plan_.replicas(minute * 60));
      const double prompt = over(over(served.uncached_tokens, served.with_prompt), planned_prompt).value_or(1);
      const double output = over(over(served.output_tokens, served.with_output), plan_.mix.output).value_or(1);
      const double load = rps.value_or(0) * std::min({1.0, prompt, output});
      if (load <= 0) continue;
      bands[round_down(std::log(load) / std::log(kBandWidth))].push_back(
          {minute, &served, std::max(prompt, output) <= kAsHeavy && rps < plan_.capacity_rps});
    }
    return bands;
  }

  /// An incident is a run of failing minutes at any load, and is known by its first.
  [[nodiscard]] std::map<Count, Count> incident_of_minutes() const {
    std::map<Count, Count> incidents;
    for (const auto& [minute, served] : record_.minutes) {
      if (!fails(served)) continue;
      const bool goes_on = !incidents.empty() && minute - incidents.rbegin()->first <= kIncidentMinutes;
      incidents.emplace(minute, goes_on ? incidents.rbegin()->second : minute);
    }
    return incidents;
  }

  /// Whether the band still fails without its worst incident.
  [[nodiscard]] bool refutes(std::vector<Minute> minutes) const {
    std::erase_if(minutes, [](const Minute& one) { return !one.can_refute; });
    if (!is_enough(sum_of(minutes))) return false;
    std::map<Count, Count> misses;
    for (const Minute& one : minutes) {
      if (incidents_.contains(one.minute)) misses[incidents_.at(one.minute)] += one.served->missed;
    }
    if (misses.size() < 2) return false;
    const Count worst = std::ranges::max_element(misses, {}, [](const auto& entry) { return entry.second; })->first;
    std::erase_if(minutes, [&](const Minute& one) {
      return incidents_.contains(one.minute) && incidents_.at(one.minute) == worst;
    });
    return fails(sum_of(minutes));
  }

  const ServiceRecord& record_;
  const PlannedService& plan_;
  const std::map<Count, Count> incidents_ = incident_of_minutes();
  Production found_;
};

}  // namespace

Production production_of(const ServiceRecord& record, const PlannedService& plan) {
  return Prover(record, plan).prove();
}

}  // namespace capplan
