// The simulations of one pool, and the rates that follow from them.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "whatif/simulation/differences.h"
#include "whatif/simulation/questions.h"

namespace capplan {

/// Works in three steps, so that the searches of all pools can share the cores: the constructor samples the traffic,
/// the tasks search, and `finish` turns their needs into rates.
class PoolSimulation {
 public:
  /// The pool has to outlive this object, and its record has to have a usable model. Throws InputError if the pool's
  /// traffic cannot be simulated.
  PoolSimulation(ResolvedPool& pool, const MeasurementRecord& record);
  PoolSimulation(const PoolSimulation&) = delete;
  PoolSimulation& operator=(const PoolSimulation&) = delete;

  /// Returns work that may be done in any order, and by several threads at once. Call it once.
  std::vector<std::function<void()>> list_tasks();

  /// Does what `simulate_what_ifs` says, when all the tasks have been done.
  SimulatedWhatIfs finish();

  /// Gives the pool its simulated rate if it needs one. Call this instead of the two functions above.
  void simulate_planned_rate();

 private:
  /// What one question needs for the sample's requests.
  struct Answer {
    FleetNeed need;
    std::string extrapolation;
  };

  /// A row's question, with its answer, and the answers at other factors that the triggers need.
  struct Asked {
    Question question;
    Answer answer;
    std::vector<std::pair<double, Answer>> at_factors;
  };

  /// A scenario or an option. It has no answer unless it was simulated.
  struct AskedVariant {
    ResolvedConfig* resolved = nullptr;
    VariantChange change = VariantChange::kNothingSimulated;
    std::optional<Answer> answer;
  };

  [[nodiscard]] Answer answer(const Question& question, const Workload& workload) const;
  void answer_as_measured();
  void answer_variant(AskedVariant& variant) const;
  void trace_length_curve(Asked& asked, double TrafficChange::* length) const;
  void trace_uncached_curve(Asked& asked) const;
  /// Returns how many times the prompt tokens are left to compute, if only this share of the reuse remains.
  [[nodiscard]] double compute_uncached_factor(double reuse) const;

  void settle_planned_rate();
  [[nodiscard]] double find_rps_as_measured() const;
  [[nodiscard]] Maybe find_rate_from_measurement(const Answer& answer) const;
  [[nodiscard]] SimulatedRate to_rate(const Answer& answer, Effect effect) const;
  [[nodiscard]] WorkCurve to_work_curve(const Asked& asked) const;

  ResolvedPool& pool_;
  const MeasurementRecord& record_;
  Workload workload_;
  SimulationSetting setting_;
  SimulationReason reason_;
  double cache_hit_;
  double sample_rps_;
  TrafficSample sample_;

  Answer as_planned_;
  Answer as_measured_;
  std::deque<Asked> asked_;
  std::deque<AskedVariant> variants_;
  Maybe planned_rps_;
};

}  // namespace capplan
