#include "capplan/benchmarks/read_sweep.h"
#include "capplan/report/reports.h"
#include "cli/flag_values.h"

namespace capplan::cli {

int capacity_command(Session& session, const CapacityOptions& options) {
  const Slo slo = inputs_of(layer_of(options.keys).settings, {}).slo;
  const Where where = pairs_of(options.where, "--where");
  const Sweep sweep = read_sweep(session.files(options.results), listed_first(options.results, 3),
                                 pairs_of(options.columns, "--column"));
  return session.deliver(capacity_report(curve_of(sweep, where, slo)));
}

}  // namespace capplan::cli
