#include "cli/tasks/read_chargeback.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "capplan/logs/profile/log_findings.h"
#include "capplan/plan/evidence/evidence_store.h"

namespace capplan::cli {
namespace {

/// Pools that read the same files in the same way, and so share the passes over them. Each has one filter.
struct LogGroup {
  std::vector<size_t> pools;
  std::vector<LogFilter> filters;
};

using LogGroups = std::map<std::pair<const InputFiles*, LogOptions>, LogGroup>;

/// Returns whether a pool's requests can be told in logs that are not its own. Without `traffic.where`, it takes all of
/// them. That is right only if it is alone, or if all pools share one log in the plan too.
bool can_select_requests(const ResolvedPlan& plan, const ResolvedPool& pool) {
  const Settings& settings = pool.base.settings;
  if (plan.pools.size() == 1 || !map_of(settings, "traffic.where"_key).empty()) return true;
  const Strings own_log = list_of(settings, "traffic.from"_key);
  if (own_log.empty()) return false;

  for (const ResolvedPool& other : plan.pools) {
    const Strings other_log = list_of(other.base.settings, "traffic.from"_key);
    if (other_log.empty() || other_log == own_log) continue;
    refuse("",
           fmt::format("the plan has nothing that distinguishes the requests of the pool {} from those of {}",
                       pool.name, other.name),
           "set traffic.where in each pool, or leave out LOG so that each pool reads its own log");
  }
  return true;
}

[[noreturn]] void refuse_saved_profile(const std::string& place) {
  refuse(place, "a saved profile does not record what each tenant sent in the peak window",
         "give the request logs themselves: capplan chargeback PLAN LOG");
}

LogGroups group_pools_by_log(const ResolvedPlan& plan, const InputFiles& logs) {
  LogGroups groups;
  for (size_t index = 0; index < plan.pools.size(); ++index) {
    const ResolvedConfig& pool = plan.pools[index].base;
    if (logs.empty() && pool.profile && !pool.log_files) refuse_saved_profile("traffic.from"_key);
    const bool has_requests = logs.empty() ? pool.log_files != nullptr : can_select_requests(plan, plan.pools[index]);
    if (!has_requests) continue;

    LogOptions options = build_log_options(pool.settings);
    options.by.clear();
    options.keeps_slices = false;
    LogGroup& group = groups[{logs.empty() ? pool.log_files.get() : &logs, options}];
    group.pools.push_back(index);
    group.filters.push_back({map_of(pool.settings, "traffic.where"_key)});
  }
  if (!groups.empty()) return groups;

  if (!logs.empty())
    refuse("", "the plan has nothing that says which pool a request belongs to", "set traffic.where in each pool");
  refuse("", "a chargeback needs request logs, and there are none",
         "give the logs on the command line, as in capplan chargeback PLAN LOG, or name them in "
         "traffic.from of a YAML plan");
}

/// Reads what each tenant used in all, and in each pool's peak window, in one pass.
void read_group_usage(std::vector<BilledPool>& bills, const InputFiles& files, const LogOptions& options,
                      const LogGroup& group, const std::string& column, const LogReadTuning& machine) {
  std::vector<LogFilter> filters = group.filters;
  for (size_t i = 0; i < group.pools.size(); ++i) {
    BilledPool& bill = bills[group.pools[i]];
    if (bill.log) bill.peak = find_peak_window(*bill.inputs, *bill.log);
    filters.push_back({group.filters[i].where, bill.peak.from, bill.peak.until});
  }

  std::vector<UsageByValue> usage = read_usage(files, options, column, filters, machine);
  for (size_t i = 0; i < group.pools.size(); ++i) {
    bills[group.pools[i]].usage = std::move(usage[i]);
    bills[group.pools[i]].usage_in_peak = std::move(usage[group.pools.size() + i]);
  }
}

Findings list_findings_of_logs(const ResolvedPlan& plan, const std::vector<BilledPool>& bills) {
  Findings findings;
  for (size_t index = 0; index < plan.pools.size(); ++index) {
    if (!bills[index].log) continue;
    const bool has_burst = is_stated(plan.pools[index].base.settings, "traffic.burst"_key);
    for (Finding& found : list_log_findings(*bills[index].log, has_burst)) {
      found.pool = plan.pools[index].name;
      findings.push_back(std::move(found));
    }
  }
  sort_by_severity(findings);
  return findings;
}

}  // namespace

Chargeback read_chargeback(const Snapshot& snapshot, const InputFiles& logs, const std::string& column,
                           const LogReadTuning& machine) {
  const ResolvedPlan& plan = snapshot.plan;
  for (const InputFile& file : logs) {
    if (is_saved_profile(file)) refuse_saved_profile(file.path);
  }
  const LogGroups groups = group_pools_by_log(plan, logs);
  Chargeback chargeback{.plan = plan.name, .currency = plan.currency, .column = column, .pools = list_bills(snapshot)};

  for (const auto& [key, group] : groups) {
    const auto& [files, options] = key;
    LogReading reading;
    if (!logs.empty()) reading = read_logs(logs, options, group.filters, machine);
    for (size_t i = 0; i < group.pools.size(); ++i) {
      std::shared_ptr<const Profile>& log = chargeback.pools[group.pools[i]].log;
      if (logs.empty()) log = plan.pools[group.pools[i]].base.profile;
      if (!logs.empty() && reading.profiles[i]) log = std::make_shared<Profile>(std::move(*reading.profiles[i]));
    }
    read_group_usage(chargeback.pools, *files, options, group, column, machine);
  }
  if (std::ranges::none_of(chargeback.pools, [](const BilledPool& pool) { return pool.log != nullptr; })) {
    refuse(logs[0].path, "no request in this log matches any pool's traffic.where",
           "give the logs of the service that the plan describes");
  }

  chargeback.findings = list_findings_of_logs(plan, chargeback.pools);
  divide_bill(chargeback);
  return chargeback;
}

}  // namespace capplan::cli
