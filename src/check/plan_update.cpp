#include "check/plan_update.h"

#include <fmt/format.h>

#include "capplan/plan/keys/fields.h"
#include "capplan/plan/keys/values.h"
#include "capplan/sizing/balance.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

constexpr const char* kPeakKey = "traffic.peak_rps"_key;
/// In `traffic.source`, this stands between what a check has written and the words that the user had there.
constexpr std::string_view kEarlierSource = "; before that: ";
constexpr std::string_view kWrittenSource = "observed in ";

/// Works out the settings that the plan file should have, and lists how they differ from those that it has.
class PlanUpdate {
 public:
  PlanUpdate(const Resolved& plan, const Replan& replan, const CheckOutcome& outcome)
      : plan_(plan), replan_(replan), outcome_(outcome), stated_(plan.settings), wanted_(replan.actual.settings) {}

  std::vector<KeyChange> edits() {
    if (outcome_.actuals.log && outcome_.actuals.log->seconds < kDay - kHour) distrust_short_log();
    if (can_follow_new_log()) {
      follow_new_log();
    } else {
      leave_the_log_its_figures();
      restate_peak();
      name_source();
    }
    pin_measured_mix();
    record_refutation();
    return differences();
  }

 private:
  [[nodiscard]] const Settings& observed() const { return outcome_.actuals.layer.settings; }

  [[nodiscard]] Date oldest_recent_peak() const { return replan_.actual.inputs.as_of.value_or(Date()).months_on(-3); }

  void keep_as_stated(const std::string& key) {
    wanted_.erase(key);
    if (stated_.contains(key)) wanted_[key] = stated_.at(key);
  }

  /// Part of a day can show that the peak is higher, and says little about the mean rate or the lengths.
  void distrust_short_log() {
    const Settings& forecast = replan_.forecast.settings;
    for (const auto& [key, setting] : replan_.actual.settings) {
      if (key != kPeakKey && is_from_evidence(observed(), key)) wanted_.erase(key);
    }

    for (const auto& [key, setting] : forecast) {
      if (is_under(key, "traffic"_key) && rivals_of(key, wanted_).empty()) wanted_.try_emplace(key, setting);
    }
    // The plan keeps its own lengths, so the peak has to count as the requests of those that would be as much work.
    const Maybe heavier = over(demand_and_capacity_of(replan_.forecast.inputs).rate(),
                               demand_and_capacity_of(replan_.actual.inputs).rate());
    multiply_setting(wanted_, latest_peak_key(), std::max(1.0, heavier.value_or(1)));
  }

  /// A log replaces the plan's only if it is as good: it covers a week, or as long as the plan's does.
  [[nodiscard]] bool can_follow_new_log() const {
    const std::optional<ActualsLog>& log = outcome_.actuals.log;
    if (!stated_.contains("traffic.from"_key) || !log || log->paths.empty()) return false;
    if (observed().contains("traffic.scale"_key)) return false;
    const double own = plan_.profile ? plan_.profile->span_seconds - plan_.profile->gap_seconds : kWeek;
    return log->seconds >= std::min(own, kWeek) - kHour;
  }

  void follow_new_log() {
    wanted_["traffic.from"_key].value = outcome_.actuals.log->paths;
    for (const auto& [key, setting] : observed()) {
      if (setting.from_evidence() || key == kPeakKey) wanted_.erase(key);
    }
    wanted_.erase("traffic.source"_key);
    name_source();
    keep_launches_since(oldest_recent_peak());
  }

  /// What the plan reads from its log grows to the new date by itself, and a higher peak reaches it through
  /// `recent_peaks`. Only the other figures that were observed are written beside the log.
  void leave_the_log_its_figures() {
    for (const auto& [key, setting] : stated_) {
      if (!is_under(key, "traffic"_key) || !setting.from_evidence()) continue;
      const bool is_observed =
          wanted_.contains(key) && !same_value(&wanted_.at(key), find_setting(replan_.forecast.settings, key));
      if (key == kPeakKey || !is_observed) keep_as_stated(key);
    }
    if (!is_from_evidence(stated_, kPeakKey)) return;
    for (const std::string& rival : rivals_of(kPeakKey, wanted_)) wanted_.erase(rival);
    const MaybeDate log_end = plan_.profile ? plan_.profile->last_day() : std::nullopt;
    keep_launches_since(std::min(oldest_recent_peak(), log_end.value_or(oldest_recent_peak())));
  }

  /// A peak that is entered by hand has to include a coarse log's burst. It also has to stand for the work of the
  /// heaviest window that was observed, as far as the plan's own log, if it has one, has no such window.
  void restate_peak() {
    if (is_from_evidence(stated_, kPeakKey)) return;
    Inputs inputs = replan_.actual.inputs;
    if (inputs.traffic.peak_is_coarse) multiply_setting(wanted_, kPeakKey, inputs.traffic.burst);
    const double observed_factor = demand_and_capacity_of(inputs).window_factor();
    inputs.traffic.windows = plan_.inputs.traffic.windows;
    const double own_factor = demand_and_capacity_of(inputs).window_factor();
    multiply_setting(wanted_, kPeakKey, std::max(1.0, observed_factor / own_factor));
    const Maybe latest = over(number_of(wanted_, latest_peak_key()), own_factor);
    if (wanted_.contains(kPeakKey) && latest > times(number_of(wanted_, kPeakKey), 1 + 1e-5))
      wanted_[kPeakKey].value = *latest;
  }

  [[nodiscard]] std::string latest_peak_key() const {
    return "recent_peaks."_key + show::date(replan_.actual.inputs.as_of);
  }

  /// A plan that reads a log grows the log and its recent peaks by the launches since, so it has to keep those.
  void keep_launches_since(Date first) {
    for (const auto& [key, setting] : stated_) {
      if (is_under(key, "events"_key) && plan_.inputs.events.at(split(key, '.')[1]).date > first) keep_as_stated(key);
    }
  }

  /// Says in `traffic.source` where the figures come from that are written into the plan.
  void name_source() {
    const auto is_written = [&](const auto& entry) {
      const auto& [key, setting] = entry;
      return is_under(key, "traffic"_key) && find_field(key)->is_numeric() && observed().contains(key) &&
             !same_value(&setting, find_setting(stated_, key));
    };
    if (std::ranges::none_of(wanted_, is_written)) return keep_source_of_typed_figures();
    std::string earlier = text_of(stated_, "traffic.source"_key);
    if (earlier.starts_with(kWrittenSource)) {
      const size_t mark = earlier.find(kEarlierSource);
      earlier = mark == std::string::npos ? "" : earlier.substr(mark + kEarlierSource.size());
    }
    std::string source = fmt::format("{}{}, up to {}", kWrittenSource, listed_first(outcome_.sources, 3),
                                     show::date(replan_.actual.inputs.as_of));
    if (!earlier.empty()) source += std::string(kEarlierSource) + earlier;
    wanted_["traffic.source"_key].value = source;
  }

  /// The user's own words stay. What an earlier check wrote goes with the figures that it was about.
  void keep_source_of_typed_figures() {
    if (!text_of(stated_, "traffic.source"_key).starts_with(kWrittenSource) || !can_follow_new_log())
      keep_as_stated("traffic.source"_key);
  }

  /// Without this, the new lengths would pass for those that were measured.
  void pin_measured_mix() {
    const Measurement& capacity = replan_.actual.inputs.capacity;
    const Mix now = demand_of(replan_.actual.inputs.traffic).mix;
    for (const auto& [figure, name] :
         {std::pair(&Mix::prompt, "mean_prompt_tokens"), std::pair(&Mix::output, "mean_output_tokens"),
          std::pair(&Mix::cache_hit, "prefix_cache_hit")}) {
      const Maybe assumed = capacity.assumed_mix.*figure;
      if (!(capacity.measured_with.*figure) && assumed && assumed != now.*figure)
        wanted_[std::string("capacity.measured_with."_key) + name].value = *assumed;
    }
  }

  void record_refutation() {
    const Capacity planned = demand_and_capacity_of(plan_.inputs).capacity;
    const Maybe at_measured_lengths = times(outcome_.refuted_rps, over(planned.measured_rps, planned.derated_rps));
    if (!at_measured_lengths) return;
    const Maybe known = number_of(stated_, "capacity.refuted_rps"_key);
    wanted_["capacity.refuted_rps"_key].value = std::min(*at_measured_lengths, known.value_or(*at_measured_lengths));
  }

  [[nodiscard]] std::vector<KeyChange> differences() const {
    Settings all = wanted_;
    all.insert(stated_.begin(), stated_.end());
    std::vector<KeyChange> edits;
    for (const std::string& key : ordered_keys(all)) {
      const Setting* before = find_setting(stated_, key);
      const Setting* after = find_setting(wanted_, key);
      if (same_value(before, after) || (after == nullptr && !before->is_typed())) continue;
      edits.push_back(KeyChange::of(key, stated_, wanted_));
    }
    return edits;
  }

  const Resolved& plan_;
  const Replan& replan_;
  const CheckOutcome& outcome_;
  const Settings& stated_;
  Settings wanted_;
};

}  // namespace

std::vector<KeyChange> list_edits(const Resolved& plan, const Replan& replan, const CheckOutcome& outcome) {
  return PlanUpdate(plan, replan, outcome).edits();
}

}  // namespace capplan
