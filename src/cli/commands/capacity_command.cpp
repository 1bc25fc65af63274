// `capplan capacity` finds the highest rate that meets an SLO in benchmark results or in a saved measurement.
#include <fmt/format.h>

#include "capplan/benchmarks/read_sweep.h"
#include "capplan/plan/keys/fields.h"
#include "capplan/report/reports.h"
#include "cli/commands/commands.h"

namespace capplan::cli {
namespace {

struct CapacityFlags {
  Strings results;
  Strings columns;
  Strings where;
  KeyFlags keys;
};

void declare_capacity_flags(FlagParser& parser, CapacityFlags& flags) {
  parser.add_argument("RESULT", flags.results, "Benchmark results for one replica, as files, folders or globs")
      .required();
  for (const std::string_view metric : kMetricKeys) {
    add_key_flag(parser, flags.keys, fmt::format("slo.{}", metric), "DURATION");
  }
  add_key_flag(parser, flags.keys, "slo.attainment"_key, "PERCENT",
               "The percentage of requests that must meet all the limits at once, such as 95%");
  add_key_flag(parser, flags.keys, "slo.percentile"_key, "NUMBER",
               "The percentile at which each limit must hold, instead of --attainment (default: 99)");
  parser.add_repeated("--where", flags.where, "KEY=VALUE",
                      "Use only the runs with this label, such as model, dataset_name or file");
  parser.add_repeated("--column", flags.columns, "ROLE=NAME",
                      "Say what a column of a table holds, such as offered_rps=load or p99_ttft_ms=first");
  add_report_flags(parser, "capacity");
  add_verify_flag(parser);
}

int run_capacity_command(Session& session, const CapacityFlags& flags) {
  constexpr size_t kMostFilesNamed = 3;
  Slo slo = build_inputs(parse_key_flags(flags.keys).settings, {}).slo;
  const LabelFilter where = parse_pair_flags("--where", flags.where);
  const LabelFilter columns = parse_pair_flags("--column", flags.columns);

  const InputFiles files = session.inputs.open_files(flags.results);
  const Sweep sweep = read_sweep(files, format_short_list(flags.results, kMostFilesNamed), columns);
  if (sweep.record && slo == Slo()) slo = sweep.record->slo;
  return session.output.deliver_report(capacity_report(build_curve(sweep, where, slo)));
}

}  // namespace

Action define_capacity_command(FlagParser& parser) {
  return make_action(parser, declare_capacity_flags, run_capacity_command);
}

}  // namespace capplan::cli
