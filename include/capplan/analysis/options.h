#pragma once

#include "capplan/plan/resolved.h"
#include "capplan/stages/evaluate.h"

namespace capplan {

/// A deployment for the pool's traffic: the plan's own, or one of its options.
struct Candidate {
  std::string name;
  bool own = false;
  Inputs inputs;
  Result result;
  Maybe rank;
  std::string ruled_out;  ///< why it has no rank
};

struct Ranking {
  std::vector<Candidate> candidates;  ///< the options as they are written, then the plan's own; none without options
  bool by_good_request = false;
  Maybe break_even_gpu_hour;  ///< the price at which the runner-up ties with the winner
  Findings findings;

  [[nodiscard]] const Candidate* ranked(double rank) const;
};

/// `base` is the pool's own result. An option with an error, or an unmeasured capacity, has no rank.
Ranking rank_options(const ResolvedPool& pool, const Result& base);

}  // namespace capplan
