// Works out what one way of buying the next GPUs comes to. options.cpp compares these offers.
#pragma once

#include "capplan/whatif/options.h"

namespace capplan {

/// Returns the option's inputs as an offer for the next GPUs, beside holdings that were bought under the keys of
/// `base`.
Inputs build_offer_inputs(const ResolvedConfig& base, const ResolvedConfig& option);

/// Returns the figures of an offer from the evaluation of its inputs. They are all unknown if it has no size.
Offer summarize_offer(const Inputs& inputs, const PoolEvaluation& pool);

/// Returns the offer of no pool at all, which others can be added to.
Offer make_empty_offer();

}  // namespace capplan
