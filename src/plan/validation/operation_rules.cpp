// The rules for the keys about running a fleet: batch work, and where KEDA finds its metrics and its Deployment.
#include <fmt/format.h>

#include <algorithm>

#include "capplan/plan/batch_jobs.h"
#include "capplan/util/encoding.h"
#include "plan/validation/rules.h"

namespace capplan {
namespace {

constexpr size_t kMostBatchJobs = 50;

/// Returns whether Kubernetes allows this as the name of a Deployment, which is a DNS subdomain.
bool is_deployment_name(const std::string& name) {
  constexpr size_t kLongestName = 253;
  const auto is_label = [](const std::string& label) {
    const bool has_valid_ends = !label.empty() && is_alnum(label.front()) && is_alnum(label.back());
    return has_valid_ends && std::ranges::all_of(label, [](char c) { return is_alnum(c) || c == '-'; });
  };
  return name.size() <= kLongestName && name == lower(name) && std::ranges::all_of(split(name, '.'), is_label);
}

void check_prometheus_address(Validation& validation) {
  const std::string key = "monitoring.prometheus"_key;
  if (!validation.settings.contains(key)) return;
  const std::string address = text_of(validation.settings, key);

  if (address.find_first_of("@?#") != std::string::npos) {
    // The error quotes neither the line nor the flag, either of which would show the secret.
    Place place = validation.find_place({key});
    place.source.clear();
    if (place.line == 0) place.file.clear();
    validation.errors.push_back({place, key,
                                 "the address has credentials or parameters, which would be saved with the plan",
                                 "give only the address, and keep credentials in a KEDA TriggerAuthentication"});
    return;
  }

  const Strings parts = split(address, '/');
  const bool has_host =
      parts.size() > 2 && is_one_of(parts[0], {"http:", "https:"}) && parts[1].empty() && !parts[2].empty();
  if (!has_host || has(address, " ") || address != printable(address)) {
    validation.report(key, "this is not the address of a server", "write it like http://prometheus.monitoring:9090");
  }
}

}  // namespace

void check_batch_jobs(Validation& validation) {
  std::set<std::string> jobs;
  for (const auto& [key, setting] : validation.settings) {
    if (is_under(key, "batch"_key)) jobs.insert(key.substr(0, key.rfind('.')));
  }
  if (jobs.size() > kMostBatchJobs) {
    validation.report("batch"_key, fmt::format("there are more than {} batch jobs", kMostBatchJobs),
                      "merge some of them");
    return;
  }

  for (const std::string& job : jobs) {
    validation.require(job, "gpu_hours_per_day");
    const std::string hours = job + ".hours";
    if (validation.settings.contains(hours) && !DailyHours::parse(text_of(validation.settings, hours))) {
      validation.report(hours, "expected two different times of day", "write them like 22:00-06:00, in UTC");
    }
  }
}

void check_keda_keys(Validation& validation) {
  check_prometheus_address(validation);
  const std::string key = "monitoring.deployment"_key;
  if (validation.settings.contains(key) && !is_deployment_name(text_of(validation.settings, key))) {
    validation.report(key, "a Kubernetes name may have only lower-case letters, digits, hyphens and dots",
                      "copy the name from `kubectl get deployments`");
  }
}

}  // namespace capplan
