// The part of page one that gives the date of the next review, and the traffic that calls for an earlier one.
#include <fmt/format.h>

#include <map>

#include "capplan/util/encoding.h"
#include "report/page_one/page_one.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

constexpr size_t kMostTriggersShown = 5;

bool is_already_tripped(const Trigger& trigger) { return trigger.planned && trigger.is_tripped_by(*trigger.planned); }

/// Returns a clause such as "the peak is above 66 requests/s". The trigger has to have a limit.
std::string format_trigger_clause(const Trigger& trigger) {
  constexpr size_t kLongestKey = 40;
  static const std::map<std::string, std::string> patterns = {
      {"traffic.peak_rps"_key, "the peak is {} requests/s"},
      {"traffic.mean_rps"_key, "the mean is {} requests/s"},
      {"traffic.requests_per_day"_key, "requests per day are {}"},
      {"traffic.mean_prompt_tokens"_key, "the mean prompt is {} tokens"},
      {"traffic.mean_output_tokens"_key, "the mean output is {} tokens"},
      {"traffic.prefix_cache_hit"_key, "the cache hit rate is {}"}};
  const std::string limits = format_trigger_limits(trigger);
  if (patterns.contains(trigger.key)) return replace_all(patterns.at(trigger.key), "{}", limits);
  return fmt::format("{} is {}", truncate_text(trigger.key, kLongestKey), limits);
}

/// Lists the first few triggers of a plan's only pool.
List list_pool_triggers(const PoolResult& pool) {
  List list;
  for (const Trigger& trigger : pool.triggers) {
    if (format_trigger_limits(trigger).empty() || list.items.size() == kMostTriggersShown) continue;

    const std::string now = format_traffic_value(trigger.key, trigger.planned);
    const char* pattern = "{} (now {})";
    if (format_trigger_limits(trigger) == "above " + now) pattern = "{} (now {}, so there is no room)";
    if (is_already_tripped(trigger)) pattern = "{} (**already** {})";
    list.items.push_back(say(pattern, format_trigger_clause(trigger), now));
  }
  return list;
}

/// Gives the trigger on the peak for each of several pools.
Text describe_peak_triggers(const PlanResult& plan) {
  Strings peaks;
  for (const PoolResult* pool : select_shown_pools(plan)) {
    for (const Trigger& trigger : pool->triggers) {
      const std::string limits = format_trigger_limits(trigger);
      if (trigger.key != "traffic.peak_rps"_key || limits.empty()) continue;

      peaks.push_back(fmt::format("{} in {}", limits, shorten_name(pool->resolved.name)));
      if (is_already_tripped(trigger)) peaks.back() += " (it already is)";
    }
  }
  if (peaks.empty()) return {};
  return say("Plan again if the peak, in requests/s, is {}.", format_list(peaks, "or"));
}

}  // namespace

bool shows_all_triggers(const PlanResult& plan) {
  if (plan.pools.size() > 1) return false;
  const std::vector<Trigger>& triggers = plan.pools[0].triggers;
  const auto has_a_note = [](const Trigger& trigger) { return trigger.own || trigger.is_simulated; };
  return triggers.size() <= kMostTriggersShown && std::ranges::none_of(triggers, has_a_note);
}

void add_when_to_plan_again(Document& document, const PlanResult& plan) {
  Text text = say("For a review date, add the plan's own date (`as_of`).");
  if (plan.plan.review) text = say("Review the plan on **{}**.", plan.plan.review->text());

  List triggers;
  if (plan.pools.size() == 1) {
    triggers = list_pool_triggers(plan.pools[0]);
  } else {
    text += describe_peak_triggers(plan);
  }
  if (!triggers.items.empty()) text += "Plan again if:";

  document.add(Heading{.text = "When to plan again", .is_half = true});
  document.paragraph(text);
  if (!triggers.items.empty()) document.add(std::move(triggers));
}

}  // namespace capplan::section
