// Answers the what-ifs of a plan by simulation, where `capplan measure` has fitted and confirmed a model of the
// replica.
//
// Each answer is a ratio. If a sample of the traffic needs 12.4 replicas as it is and 19.8 with prompts twice as long,
// the rate for such prompts is the plan's rate × 12.4 / 19.8. The margins of the measurement thus carry over, and a
// change that has no effect leaves the size as it is. docs/explanation/simulation.md has the details.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "capplan/plan/resolved.h"

namespace capplan {

/// The same traffic behind another router, or with another amount of memory for the cache.
struct Alternative {
  enum class Kind { kRouter, kMemory };

  std::string id;
  std::string label;
  Kind kind = Kind::kRouter;
  bool is_planned = false;  ///< It is the plan as it stands, and only `rate.cache_hit` counts.
  SimulatedRate rate;
};

/// What was simulated for one pool. The `mix` of each rate is left for its user to fill in.
struct SimulatedWhatIfs {
  std::map<std::string, SimulatedRate> rows;  ///< By the id of a built-in row of the sensitivity table.
  std::vector<Alternative> alternatives;
  std::string why_not;  ///< A clause, if the pool was measured and yet nothing is simulated.
};

/// Is told how many of all the simulations are done, by one thread at a time.
using SimulationProgress = std::function<void(size_t done, size_t all)>;

/// Returns the what-ifs of each pool. It also puts a simulated rate into each pool, scenario and option that differs
/// from the measurement in a way that calls for one, and the curves for the triggers into each pool. The number of
/// cores changes no result.
std::vector<SimulatedWhatIfs> simulate_what_ifs(ResolvedPlan& plan, const SimulationProgress& progress = {});

/// Returns the pool as `simulate_what_ifs` would leave it, without the time that its what-ifs take.
ResolvedConfig simulate_planned_rate(ResolvedPool pool);

}  // namespace capplan
