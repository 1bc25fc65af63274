// Opens an artifact as a snapshot of its plan, and refuses one whose inputs could not be evaluated.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "capplan/io/text_stream.h"
#include "capplan/plan/clusters.h"
#include "capplan/plan/failover.h"
#include "capplan/plan/keys/values.h"
#include "capplan/plan/migrations.h"
#include "capplan/report/reports.h"
#include "report/artifact/saved_plan.h"

namespace capplan {
namespace artifact {
namespace {

constexpr size_t kLargestArtifact = 64 * kMiB;
constexpr size_t kMostSavedVariants = 200;
constexpr double kMostSavedGpus = 1e15;

/// Returns whether the findings say that the pool's own rate comes from closed loops, and not only that its benchmark,
/// or that of a holding or an option, has some.
bool has_closed_loop_rate(const Findings& findings, const std::string& pool) {
  return std::ranges::any_of(findings, [&](const Finding& finding) {
    const bool is_about_its_rate =
        finding.pool == pool && finding.variant.empty() && finding.key == "capacity.from"_key;
    return is_about_its_rate && finding.is(FindingCode::kClosedLoop) && finding.withholds_order;
  });
}

using Skipped = std::set<std::string>;

/// Turns what was read of an artifact into a snapshot. Each of its functions throws InputError if it finds damage.
class SnapshotBuilder {
 public:
  /// `version` is the artifact's `format_version`.
  SnapshotBuilder(const SavedFile& file, std::string version) : file_(file), version_(std::move(version)) {}

  [[nodiscard]] Snapshot build(const SavedPlan& saved) const {
    Snapshot snapshot{.plan = restore_plan(saved), .findings = saved.findings};
    for (size_t i = 0; i < saved.pools.size(); ++i) {
      const ResolvedPool& pool = snapshot.plan.pools[i];
      RecordedResult results = restore_results(saved.pools[i], pool.base.inputs);
      if (has_closed_loop_rate(saved.findings, pool.name)) results.from_closed_loops = true;
      snapshot.recorded[pool.name] = std::move(results);
    }
    for (size_t i = 0; i < saved.clusters.size(); ++i) {
      const ResolvedPool& cluster = snapshot.plan.clusters[i];
      snapshot.recorded_clusters[cluster.name] = restore_results(saved.clusters[i], cluster.base.inputs);
    }

    check_total_gpus(snapshot, saved.gpus);
    return snapshot;
  }

 private:
  [[nodiscard]] ResolvedPlan restore_plan(const SavedPlan& saved) const {
    ResolvedPlan plan{.name = saved.name,
                      .as_of = saved.as_of,
                      .review = saved.review,
                      .currency = saved.currency,
                      .max_per_month = saved.max_per_month};
    file_.require(!saved.pools.empty(), "pools");

    std::set<std::string> names;
    for (const SavedPool& pool : saved.pools) {
      const bool is_new_name = names.insert(pool.inputs.name).second;
      file_.require(is_name(pool.inputs.name) && is_new_name, "pools.name");
      plan.pools.push_back(restore_pool(pool.inputs, {kSkipPeak}));
      file_.require(plan.pools.back().base.inputs.cost.currency == plan.currency, "currency");
    }
    file_.require(validate_failovers(plan).empty(), "fails_over_to"_key);
    file_.require(are_migrations_sound(plan), "migrations"_key);
    link_pools(plan);
    restore_clusters(plan, saved);
    for (const ResolvedPool& pool : plan.pools) check_pool(pool, plan);

    plan.name_is_default = !plan.pools[0].base.settings.contains("name");
    plan.has_pools = plan.pools.size() > 1 || plan.pools[0].name != kDefaultPool;
    return plan;
  }

  void restore_clusters(ResolvedPlan& plan, const SavedPlan& saved) const {
    for (const SavedPool& cluster : saved.clusters) {
      const std::string& name = cluster.inputs.name;
      file_.require(is_name(name) && (plan.clusters.empty() || plan.clusters.back().name < name), "clusters.name");
      plan.clusters.push_back(restore_pool(cluster.inputs, {kSkipPeak, "capacity"}));

      const Inputs& inputs = plan.clusters.back().base.inputs;
      const bool has_whole_nodes = inputs.replica.size() == inputs.fleet.gpus_per_node && inputs.factors.zones == 1;
      file_.require(has_whole_nodes && inputs.as_of == plan.pools[0].base.inputs.as_of && !inputs.migrates() &&
                        !inputs.is_in_cluster(),
                    "clusters");
    }
  }

  /// Checks what takes the other pools and the clusters to judge. Only a new pool can do without a peak.
  void check_pool(const ResolvedPool& pool, const ResolvedPlan& plan) const {
    const Inputs& planned = pool.base.inputs;
    const auto check = [&](const Inputs& inputs) {
      file_.require(compute_demand(inputs.traffic).peak_rps > 0 || !inputs.arrivals.empty(), "traffic.peak_rps"_key);
      file_.require(inputs.cluster == planned.cluster, "cluster"_key);
    };
    check(planned);
    for (const Variant& scenario : pool.scenarios) check(scenario.resolved.inputs);
    for (const Variant& option : pool.options) check(option.resolved.inputs);

    if (!planned.is_in_cluster()) return;
    const bool has_cluster = std::ranges::count(plan.clusters, planned.cluster, &ResolvedPool::name) == 1;
    file_.require(has_cluster && planned.factors.zones <= kMaxClusterZones, "cluster"_key);
  }

  /// Restores a pool or a cluster. `skipped` is what it may lack, as for `validate_settings`.
  [[nodiscard]] ResolvedPool restore_pool(const SavedInputs& saved, const Skipped& skipped) const {
    file_.require(saved.evidence.has_value(), "evidence");
    ResolvedPool pool{.name = saved.name, .base = apply_changes({}, saved.settings, saved.evidence, skipped)};
    pool.scenarios = restore_variants(pool.base, saved.scenarios, "overlays.scenarios", skipped);
    pool.options = restore_variants(pool.base, saved.options, "overlays.options", skipped);
    return pool;
  }

  [[nodiscard]] std::vector<Variant> restore_variants(const ResolvedConfig& base,
                                                      const std::vector<SavedVariant>& saved, const char* field,
                                                      const Skipped& skipped) const {
    file_.require(saved.size() <= kMostSavedVariants, field);
    std::vector<Variant> variants;
    for (const SavedVariant& variant : saved) {
      file_.require(is_name(variant.name), field);
      ResolvedConfig resolved = apply_changes(base, variant.changes, variant.evidence, skipped);
      resolved.inputs = with_mix_measured_at(resolved.inputs, base.inputs);
      variants.push_back({variant.name, std::move(resolved)});
    }
    return variants;
  }

  /// Returns `resolved` with the saved settings laid over it. It keeps its evidence, unless other evidence is given.
  [[nodiscard]] ResolvedConfig apply_changes(ResolvedConfig resolved, const Json& changes,
                                             const std::optional<EvidenceDigest>& evidence,
                                             const Skipped& skipped) const {
    file_.require(changes.is_object(), "inputs");
    for (const auto& [key, entry] : changes.get_ref<const Json::object_t&>()) {
      if (entry.is_null()) {
        resolved.settings.erase(from_cluster_key(key));
      } else {
        resolved.settings[from_cluster_key(key)] = restore_setting(key, entry);
      }
    }
    add_defaults(resolved.settings);
    if (evidence) resolved.digest = *evidence;

    resolved.inputs = build_inputs(resolved.settings, resolved.digest);
    const Diagnostics obstacles = validate_saved_settings(resolved.settings, resolved.inputs, skipped);
    if (!obstacles.empty()) file_.require(false, obstacles[0].key);
    return resolved;
  }

  [[nodiscard]] Setting restore_setting(const std::string& key, const Json& entry) const {
    const KeySpec* field = find_key_spec(key);
    const bool is_from_newer_release = !is_one_of(version_, {"1.0", "1.1", kJsonFormatVersion});
    if (field == nullptr && is_from_newer_release) {
      refuse(file_.path, fmt::format("this saved plan uses {}, which this version of capplan does not know", key),
             "use a newer version of capplan");
    }
    file_.require(field != nullptr && (field->rules.scope & kInPlan) != 0, key);
    file_.require(at(entry, "origin").is_string(), key);

    Setting setting{.value = restore_value(key, at(entry, "value")),
                    .reason = text_at(entry, "reason"),
                    .low = number_at(entry, "low"),
                    .high = number_at(entry, "high"),
                    .from = {.origin = text_at(entry, "origin"), .place = {file_.path}}};
    file_.require(is_valid(*field, setting.value), key);
    for (const Maybe bound : {setting.low, setting.high}) {
      if (bound) file_.require(field->takes_range() && is_valid(*field, *bound), key);
    }
    return setting;
  }

  [[nodiscard]] Value restore_value(const std::string& key, const Json& value) const {
    if (value.is_number()) return value.get<double>();
    if (value.is_boolean()) return value.get<bool>();
    if (value.is_string()) return value.get<std::string>();

    const auto is_text = [](const Json& item) { return item.is_string(); };
    file_.require(value.is_array() && !value.empty() && std::all_of(value.begin(), value.end(), is_text), key);
    return value.get<Strings>();
  }

  [[nodiscard]] RecordedResult restore_results(const SavedPool& pool, const Inputs& inputs) const {
    RecordedResult results = pool.results;
    file_.require(results.replicas.value_or(0) <= kMaxReplicas, "sizing.replicas");
    file_.require(results.gpus.value_or(0) <= kMostSavedGpus, "sizing.gpus");
    for (const SavedReplay& fleet : pool.replay) results.minutes_over[fleet.id] = fleet.minutes_over.value_or(0);

    results.has_fleet_in_service = FleetTimeline::of(inputs, {}).in_service(0) > 0;
    if (!results.has_fleet_in_service && (!inputs.is_in_cluster() || !results.payments.bill_per_month)) {
      results.payments.bill_per_month = 0.0;
    }

    // Format 1.0 has none of the payments, and 1.1 lacks the next commitment. The inputs say what they were.
    if (is_one_of(version_, {"1.0", "1.1"})) {
      const Payments computed = Payments::of(evaluate_pool(inputs, ScheduleDetail::kOrdersAndSpend));
      if (version_ == "1.0") results.payments = computed;
      results.payments.next_commitment = computed.next_commitment;
    }
    return results;
  }

  /// Refuses an artifact whose pools do not add up to its total, as when one of them has been cut out.
  void check_total_gpus(const Snapshot& snapshot, Maybe total) const {
    Maybe sum = 0.0;
    for (const RecordedResult& part : list_parts_of_totals(snapshot)) sum = plus(sum, part.gpus);

    file_.require(sum.has_value() == total.has_value(), "totals.gpus");
    if (sum) file_.require(!exceeds(*sum, *total) && !exceeds(*total, *sum), "totals.gpus");
  }

  const SavedFile& file_;
  std::string version_;
};

}  // namespace
}  // namespace artifact

Snapshot read_artifact(const InputFile& file) {
  const Json json = parse_json(read_text(file, artifact::kLargestArtifact, "a saved plan"), file.path);
  check_document(json, "plan", file.path);

  const SavedFile saved_file{
      .path = file.path,
      .problem = "this saved plan is damaged",
      .fix = "restore it from version control, or write it again with `capplan PLAN -o FILE.json`"};
  const artifact::SavedPlan saved = fields_from_json(json, "artifact", saved_file, artifact::describe_saved_plan);
  return artifact::SnapshotBuilder(saved_file, text_at(json, "format_version")).build(saved);
}

}  // namespace capplan
