#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "capplan/evidence/stored.h"
#include "capplan/evidence/text_stream.h"
#include "capplan/plan/values.h"
#include "capplan/report/reports.h"

namespace capplan {
namespace {

class ArtifactReader {
 public:
  ArtifactReader(const Json& json, const std::string& file) : json_(json), file_(file) {}

  Snapshot read() {
    check_document(json_, "plan", file_);
    Snapshot snapshot;
    ResolvedPlan& plan = snapshot.plan = {.name = text_at(json_, "name"),
                                          .as_of = date(json_, "as_of"),
                                          .review = date(json_, "review"),
                                          .currency = text_at(json_, "currency")};
    require(!list(json_, "pools").empty(), "pools");
    for (const Json& pool : list(json_, "pools")) {
      const std::string name = text_at(pool, "name");
      require(is_name(name) && !snapshot.recorded.contains(name), "pools.name");
      const Resolved base = resolved({}, at(pool, "inputs"), at(pool, "evidence"));
      plan.pools.push_back(
          {name, base, variants(base, pool, "overlays.scenarios"), variants(base, pool, "overlays.options")});
      snapshot.recorded[name] = recorded(pool);
      require(base.inputs.cost.currency == plan.currency, "currency");
    }
    plan.name_is_default = !plan.pools[0].base.settings.contains("name");
    plan.has_pools = plan.pools.size() > 1 || plan.pools[0].name != kDefaultPool;
    for (const Json& one : list(json_, "findings")) snapshot.findings.push_back(finding_from(one));
    check_totals(snapshot);
    return snapshot;
  }

 private:
  void require(bool ok, std::string_view what) const {
    if (!ok)
      refuse(file_, fmt::format("this artifact is damaged: \"{}\" is missing or wrong", what),
             "restore it from version control, or write it again with `capplan PLAN -o FILE.json`");
  }

  [[nodiscard]] const Json& list(const Json& parent, const char* path) const {
    require(at(parent, path).is_array(), path);
    return at(parent, path);
  }

  /// Null is a value here, and a missing field is damage.
  [[nodiscard]] const Json& field(const Json& parent, std::string_view path) const {
    const size_t dot = path.rfind('.');
    const Json& holder = dot == std::string_view::npos ? parent : at(parent, path.substr(0, dot));
    require(holder.contains(std::string(path.substr(dot + 1))), path);
    return at(parent, path);
  }

  [[nodiscard]] Maybe amount(const Json& parent, const char* path, double most = 1e300) const {
    const Json& value = field(parent, path);
    require(value.is_null() || (value.is_number() && value >= 0 && value <= most), path);
    return number_at(value, "");
  }

  [[nodiscard]] MaybeDate date(const Json& parent, const char* path) const {
    const MaybeDate day = Date::parse(text_at(parent, path));
    require(field(parent, path).is_null() || day, path);
    return day;
  }

  [[nodiscard]] Setting setting_from(const std::string& key, const Json& entry) const {
    const Field* field = find_field(key);
    if (field == nullptr && text_at(json_, "format_version") != kJsonFormatVersion) {
      refuse(file_, fmt::format("this artifact uses {}, which this capplan does not know", key), "use a newer capplan");
    }
    require(field != nullptr && (field->rules.scope & kInPlan) != 0 && at(entry, "origin").is_string(), key);
    Setting setting{.reason = text_at(entry, "reason"),
                    .low = number_at(entry, "low"),
                    .high = number_at(entry, "high"),
                    .from = {.origin = text_at(entry, "origin"), .place = {file_}}};
    const Json& value = at(entry, "value");
    const bool texts = value.is_array() && !value.empty() &&
                       std::all_of(value.begin(), value.end(), [](const Json& item) { return item.is_string(); });
    require(texts || (value.is_primitive() && !value.is_null()), key);
    setting.value = texts                ? Value(value.get<Strings>())
                    : value.is_number()  ? Value(value.get<double>())
                    : value.is_boolean() ? Value(value.get<bool>())
                                         : Value(value.get<std::string>());
    require(is_valid(*field, setting.value), key);
    for (const Maybe bound : {setting.low, setting.high})
      require(!bound || (field->target != nullptr && is_valid(*field, *bound)), key);
    return setting;
  }

  /// `start` with `changes` laid over it. A null `evidence` keeps that of `start`.
  [[nodiscard]] Resolved resolved(Resolved start, const Json& changes, const Json& evidence) const {
    require(changes.is_object(), "inputs");
    require(evidence.is_object() || !start.settings.empty(), "evidence");
    for (const auto& entry : changes.items()) {
      entry.value().is_null() ? void(start.settings.erase(entry.key()))
                              : void(start.settings[entry.key()] = setting_from(entry.key(), entry.value()));
    }
    add_defaults(start.settings);
    if (evidence.is_object()) {
      require(at(evidence, "coarse").is_boolean(), "coarse");
      start.digest = {text_at(evidence, "series_digest"), at(evidence, "coarse") == true,
                      amount(evidence, "mean_output_times_context"), amount(evidence, "dispersion"),
                      text_at(evidence, "sweep_digest")};
      if (!field(evidence, "model").is_null())
        start.digest.shape = std::make_shared<ModelShape>(restore_shape(at(evidence, "model"), file_));
    }
    start.inputs = inputs_of(start.settings, start.digest);
    if (const Diagnostics problems = problems_of(start.settings, start.inputs, {file_}); !problems.empty())
      require(false, problems[0].key);
    return start;
  }

  [[nodiscard]] std::vector<Variant> variants(const Resolved& base, const Json& pool, const char* path) const {
    std::vector<Variant> all;
    for (const Json& one : list(pool, path)) {
      require(is_name(text_at(one, "name")) && all.size() < 200, path);
      Variant& variant =
          all.emplace_back(Variant{text_at(one, "name"), resolved(base, at(one, "changes"), at(one, "evidence"))});
      variant.resolved.inputs = pinned_to(variant.resolved.inputs, base.inputs);
    }
    return all;
  }

  [[nodiscard]] Recorded recorded(const Json& pool) const {
    Recorded recorded{amount(pool, "sizing.replicas", kMaxReplicas), amount(pool, "sizing.gpus", 1e15),
                      amount(pool, "cost.per_month"), date(pool, "order.runs_out"), date(pool, "order.order_by")};
    recorded.from_closed_loops = at(pool, "capacity.from_closed_loops") == true;
    for (const Json& fleet : list(pool, "replay"))
      recorded.minutes_over[text_at(fleet, "id")] = amount(fleet, "minutes_over").value_or(0);
    return recorded;
  }

  [[nodiscard]] Finding finding_from(const Json& json) const {
    for (const Severity severity : {Severity::kError, Severity::kWarning, Severity::kNote}) {
      if (text_at(json, "severity") != name_of(severity) || text_at(json, "code").empty()) continue;
      return {text_at(json, "code"),   severity, text_at(json, "pool"), text_at(json, "variant"), text_at(json, "key"),
              text_at(json, "message")};
    }
    require(false, "findings");
    return {};
  }

  void check_totals(const Snapshot& snapshot) const {
    Maybe gpus = 0.0;
    for (const auto& [name, pool] : snapshot.recorded) gpus = plus(gpus, pool.gpus);
    const Maybe total = amount(json_, "totals.gpus");
    require(gpus && total ? !exceeds(*gpus, *total) && !exceeds(*total, *gpus) : gpus == total, "totals.gpus");
  }

  const Json& json_;
  const std::string& file_;
};

}  // namespace

Snapshot read_artifact(const InputFile& file) {
  const Json json = parse_json(read_text(file, 64 * kMiB, "an artifact"), file.path);
  return ArtifactReader(json, file.path).read();
}

}  // namespace capplan
