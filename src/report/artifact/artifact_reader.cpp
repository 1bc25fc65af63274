#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "capplan/io/text_stream.h"
#include "capplan/model/shape_json.h"
#include "capplan/plan/failover.h"
#include "capplan/plan/keys/values.h"
#include "capplan/report/reports.h"
#include "report/artifact/artifact.h"

namespace capplan {
namespace {

using artifact::SavedEvidence;
using artifact::SavedPool;
using artifact::SavedVariant;

/// Makes a snapshot of what the description read, and refuses what could not be evaluated.
class ArtifactReader {
 public:
  explicit ArtifactReader(const std::string& file) : file_(file) {}

  Snapshot read(Json& json) {
    check_document(json, "plan", file_);
    const auto& nodes = artifact::description().nodes();
    record::upgrade_all(nodes, json);
    record::read_all(nodes, json, &saved_, "", [&](const std::string& path) { require(false, path); });

    Snapshot snapshot;
    ResolvedPlan& plan = snapshot.plan;
    plan = {.name = saved_.name,
            .as_of = saved_.as_of,
            .review = saved_.review,
            .currency = saved_.currency,
            .max_per_month = saved_.max_per_month};
    require(!saved_.pools.empty(), "pools");
    for (const SavedPool& pool : saved_.pools) {
      require(is_name(pool.name) && !snapshot.recorded.contains(pool.name), "pools.name");
      const Resolved base = resolved({}, *pool.inputs, pool.evidence);
      plan.pools.push_back({pool.name, base, variants(base, pool.scenarios, "overlays.scenarios"),
                            variants(base, pool.options, "overlays.options")});
      snapshot.recorded[pool.name] = {};
      require(base.inputs.cost.currency == plan.currency, "currency");
    }
    require(failover_problems(plan).empty(), "fails_over_to"_key);
    link_pools(plan);
    for (size_t i = 0; i < plan.pools.size(); ++i)
      snapshot.recorded[plan.pools[i].name] = recorded(saved_.pools[i], plan.pools[i].base.inputs);
    plan.name_is_default = !plan.pools[0].base.settings.contains("name");
    plan.has_pools = plan.pools.size() > 1 || plan.pools[0].name != kDefaultPool;
    for (const SavedFinding& one : saved_.findings) snapshot.findings.push_back(finding_from(one));
    check_totals(snapshot);
    return snapshot;
  }

 private:
  void require(bool ok, std::string_view what) const {
    if (!ok)
      refuse(file_, fmt::format("this artifact is damaged: \"{}\" is missing or wrong", what),
             "restore it from version control, or write it again with `capplan PLAN -o FILE.json`");
  }

  [[nodiscard]] Value value_from(const std::string& key, const Json& value) const {
    if (value.is_number()) return value.get<double>();
    if (value.is_boolean()) return value.get<bool>();
    if (value.is_string()) return value.get<std::string>();
    const auto is_text = [](const Json& item) { return item.is_string(); };
    require(value.is_array() && !value.empty() && std::all_of(value.begin(), value.end(), is_text), key);
    return value.get<Strings>();
  }

  [[nodiscard]] Setting setting_from(const std::string& key, const Json& entry) const {
    const Field* field = find_field(key);
    if (field == nullptr && !is_one_of(saved_.version, {"1.0", "1.1", kJsonFormatVersion})) {
      refuse(file_, fmt::format("this artifact uses {}, which this capplan does not know", key), "use a newer capplan");
    }
    require(field != nullptr && (field->rules.scope & kInPlan) != 0 && at(entry, "origin").is_string(), key);
    Setting setting{.reason = text_at(entry, "reason"),
                    .low = number_at(entry, "low"),
                    .high = number_at(entry, "high"),
                    .from = {.origin = text_at(entry, "origin"), .place = {file_}}};
    setting.value = value_from(key, at(entry, "value"));
    require(is_valid(*field, setting.value), key);
    for (const Maybe bound : {setting.low, setting.high})
      require(!bound || (field->takes_range() && is_valid(*field, *bound)), key);
    return setting;
  }

  [[nodiscard]] Named<std::vector<JointLoad>> joint_loads_from(const Json& saved) const {
    const auto is_share = [](const Json& value) { return value.is_number() && value >= 0 && value <= 1; };
    Named<std::vector<JointLoad>> all;
    require(saved.is_object(), "joint_loads");
    for (const auto& entry : saved.items()) {
      require(entry.value().is_array() && !entry.value().empty(), "joint_loads");
      for (const Json& pair : entry.value()) {
        require(pair.is_array() && pair.size() == 2 && is_share(pair[0]) && is_share(pair[1]), "joint_loads");
        all[entry.key()].push_back({pair[0].get<double>(), pair[1].get<double>()});
      }
    }
    return all;
  }

  [[nodiscard]] RelativeWindows windows_from(const Json& saved) const {
    constexpr size_t kMostWindows = 100;
    const auto is_ratio = [](const Json& value) { return value.is_number() && value >= 0 && value <= 1e15; };
    require(saved.is_array() && saved.size() <= kMostWindows, "windows");
    RelativeWindows windows;
    for (const Json& one : saved) {
      require(one.is_array() && one.size() == 3 && std::all_of(one.begin(), one.end(), is_ratio), "windows");
      windows.push_back({one[0].get<double>(), one[1].get<double>(), one[2].get<double>()});
    }
    return windows;
  }

  /// `start` with `changes` laid over it. Without `evidence` it keeps its own.
  [[nodiscard]] Resolved resolved(Resolved start, const Json& changes,
                                  const std::optional<SavedEvidence>& evidence) const {
    require(changes.is_object(), "inputs");
    require(evidence || !start.settings.empty(), "evidence");
    for (const auto& entry : changes.items()) {
      if (entry.value().is_null()) {
        start.settings.erase(entry.key());
      } else {
        start.settings[entry.key()] = setting_from(entry.key(), entry.value());
      }
    }
    add_defaults(start.settings);
    if (evidence) {
      start.digest = {evidence->series, evidence->coarse, evidence->mean_output_times_context, evidence->dispersion,
                      evidence->sweep};
      start.digest.joint_loads = joint_loads_from(*evidence->joint_loads);
      start.digest.windows = windows_from(*evidence->windows);
      start.digest.replayed_windows = windows_from(*evidence->replayed_windows);
      require(start.digest.windows.empty() || start.digest.windows[0].requests > 0, "windows");
      if (!evidence->model->is_null())
        start.digest.shape = std::make_shared<ModelShape>(restore_shape(*evidence->model, file_));
    }
    start.inputs = inputs_of(start.settings, start.digest);
    if (const Diagnostics obstacles = obstacles_of(start.settings, start.inputs); !obstacles.empty())
      require(false, obstacles[0].key);
    return start;
  }

  [[nodiscard]] std::vector<Variant> variants(const Resolved& base, const std::vector<SavedVariant>& saved,
                                              const char* path) const {
    constexpr size_t kMostVariants = 200;
    std::vector<Variant> all;
    for (const SavedVariant& one : saved) {
      require(is_name(one.name) && all.size() < kMostVariants, path);
      Variant& variant = all.emplace_back(Variant{one.name, resolved(base, *one.changes, one.evidence)});
      variant.resolved.inputs = with_mix_measured_at(variant.resolved.inputs, base.inputs);
    }
    return all;
  }

  [[nodiscard]] Recorded recorded(const SavedPool& pool, const Inputs& inputs) const {
    require(!(pool.replicas > kMaxReplicas), "sizing.replicas");
    require(!(pool.gpus > 1e15), "sizing.gpus");
    Recorded recorded{pool.replicas, pool.gpus, pool.cost_per_month, pool.runs_out, pool.order_by};
    recorded.from_closed_loops = pool.from_closed_loops;
    recorded.has_fleet_in_service = FleetTimeline::of(inputs, {}).in_service(0) > 0;
    recorded.payments = {recorded.has_fleet_in_service ? pool.bill_per_month : 0.0, pool.spend, pool.commitment,
                         pool.next_commitment};
    // Format 1.0 has none of these amounts, and 1.1 lacks the last. The inputs say what they were.
    if (is_one_of(saved_.version, {"1.0", "1.1"})) {
      const Payments computed = Payments::of(evaluate_pool(inputs, Detail::kOrdersAndSpend));
      if (saved_.version == "1.0") recorded.payments = computed;
      recorded.payments.next_commitment = computed.next_commitment;
    }
    for (const artifact::SavedReplay& fleet : pool.replay)
      recorded.minutes_over[fleet.id] = fleet.minutes_over.value_or(0);
    return recorded;
  }

  [[nodiscard]] Finding finding_from(const SavedFinding& saved) const {
    constexpr std::array kSeverities = {Severity::kError, Severity::kWarning, Severity::kNote};
    const auto severity =
        std::ranges::find_if(kSeverities, [&](Severity one) { return name_of(one) == saved.severity; });
    require(severity != kSeverities.end() && !saved.code.empty(), "findings");
    return {saved.code, *severity, saved.pool, saved.variant, saved.key, saved.message, saved.withholds_order};
  }

  void check_totals(const Snapshot& snapshot) const {
    Maybe gpus = 0.0;
    for (const auto& [name, pool] : snapshot.recorded) gpus = plus(gpus, pool.gpus);
    const Maybe total = saved_.gpus;
    require(gpus && total ? !exceeds(*gpus, *total) && !exceeds(*total, *gpus) : gpus == total, "totals.gpus");
  }

  const std::string& file_;
  artifact::SavedPlan saved_;
};

}  // namespace

Snapshot read_artifact(const InputFile& file) {
  Json json = parse_json(read_text(file, 64 * kMiB, "an artifact"), file.path);
  return ArtifactReader(file.path).read(json);
}

}  // namespace capplan
