#include <fmt/format.h>

#include "capplan/plan/keys/values.h"
#include "capplan/report/json_document.h"
#include "capplan/report/phrases.h"
#include "capplan/report/reports.h"
#include "capplan/util/encoding.h"

namespace capplan {
namespace {

constexpr size_t kLongestComment = 60'000;  // GitHub takes 65,536 characters

std::string side_text(const KeyChange& change, const std::optional<Value>& value) {
  if (change.key == kToolCause) return "";
  if (change.key == kFailoverCause) return value ? clipped(std::get<std::string>(*value), 120) : "none";
  if (is_under(change.key, kPools)) return value ? "present" : "absent";
  return value ? clipped(show_value(change.key, *value), 120) : "not set";
}

std::string new_side_text(const KeyChange& change) {
  const bool names_the_same = change.key.ends_with(".from") && change.new_value == change.old_value;
  return names_the_same ? "the same, which reads otherwise" : side_text(change, change.new_value);
}

std::string cause_name(const Cause& cause) {
  return cause.change.key == kToolCause ? "a change in capplan itself" : cause.change.key;
}

bool has_effect(const Cause& cause) { return cause.gpus.value_or(1) != 0 || cause.moves_money(); }

bool has_moved(const Moved& amount) { return amount.change().value_or(0) != 0; }

std::string diff_sentence(const Diff& diff) {
  if (!diff.changed()) return "No changes";
  if (!diff.gpus.new_value) return "The new plan has no size";
  if (!diff.gpus.old_value)
    return fmt::format("The plan now has a size: {}", fleet_text(diff.replicas.new_value, diff.gpus.new_value));
  const Maybe cost = diff.cost_per_month.change();
  const double gpus = *diff.gpus.change();
  std::string text = gpus == 0 ? "The same number of GPUs"
                               : fmt::format("{} GPU{}", show::signed_count(gpus), std::abs(gpus) == 1 ? "" : "s");
  const size_t without_money = text.size();
  const auto add_if_moved = [&](const Moved& amount, std::string_view what) {
    if (has_moved(amount)) text += fmt::format(", {} {}", show::signed_money(amount.change(), diff.currency), what);
  };
  add_if_moved(diff.cost_per_month, "a month");
  add_if_moved(diff.commitment, "committed");
  // The other amounts usually follow from those two, so they are named only where the planned month hides them.
  if (!has_moved(diff.cost_per_month)) {
    add_if_moved(diff.bill_per_month, "on today's bill");
    add_if_moved(diff.spend, "in the period's spend");
    add_if_moved(diff.next_commitment, "in the next forecast order");
  }
  if (cost && text.size() == without_money) text += ", the same cost";
  return diff.cost_is_unproven || diff.gpus_at_measured_mix ? text + ", but the capacity was not measured again" : text;
}

/// Pools with the same edit share a mention.
Text weakened_text(const Diff& diff) {
  constexpr size_t kMostNamed = 12;
  if (diff.weakened.empty()) return {};
  Strings edits;
  std::map<std::string, Strings> pools;
  for (const auto& [pool, change] : diff.weakened) {
    const std::string edit = change.new_value
                                 ? fmt::format("{} goes from {} to {}", change.key, side_text(change, change.old_value),
                                               side_text(change, change.new_value))
                                 : fmt::format("{} of {} is gone", change.key, side_text(change, change.old_value));
    if (pools[edit].empty()) edits.push_back(edit);
    pools[edit].push_back(pool);
  }
  for (std::string& edit : edits) edit += diff.has_pools ? fmt::format(" ({})", listed_first(pools[edit], 3)) : "";
  return say("**The plan now promises less**: {}.", listed_first(edits, kMostNamed));
}

/// The key, its old value and its new one. Limits of the SLO that were applied together are all named.
std::array<std::string, 3> step_cells(const Cause& cause) {
  Strings keys = {cause_name(cause)};
  Strings before = {side_text(cause.change, cause.change.old_value)};
  Strings after = {new_side_text(cause.change)};
  for (const KeyChange& change : cause.with) {
    if (!is_under(cause.change.key, "slo") || !is_under(change.key, "slo")) continue;
    keys.push_back(change.key);
    before.push_back(side_text(change, change.old_value));
    after.push_back(new_side_text(change));
  }
  const size_t more = cause.with.size() + 1 - keys.size();
  return {listed(keys) + (more == 0 ? "" : fmt::format(" (with {})", show::plural(more, "more key"))), listed(before),
          listed(after)};
}

std::vector<Text> diff_summary(const Diff& diff, const std::string& breach) {
  Text text = say("**{}.**", diff_sentence(diff));
  if (!diff.changed())
    return {text += say("Both sides have the same {} and results.", show::plural(diff.unchanged_inputs, "input"))};
  text += weakened_text(diff);
  if (diff.gpus.change().value_or(0) != 0)
    text += say("The fleet goes from {} to {}.", fleet_text(diff.replicas.old_value, diff.gpus.old_value),
                fleet_text(diff.replicas.new_value, diff.gpus.new_value));
  const auto tell = [&](std::string_view pattern, const Moved& amount) {
    if (has_moved(amount))
      text += say(pattern, show::money(amount.old_value, diff.currency), show::money(amount.new_value, diff.currency));
  };
  tell("A month goes from {} to {}.", diff.cost_per_month);
  tell("**The commitment goes from {} to {}.**", diff.commitment);
  if (diff.commitment.old_value.has_value() != diff.commitment.new_value.has_value() && !diff.currency_changed) {
    text += say("The commitment was {} and is {}.", show::money(diff.commitment.old_value, diff.currency),
                show::money(diff.commitment.new_value, diff.currency));
  }
  tell("The commitment of the next forecast order goes from {} to {}.", diff.next_commitment);
  tell("Today's bill goes from {} to {}.", diff.bill_per_month);
  tell("The spend over the budget's period goes from {} to {}.", diff.spend);
  if (diff.gpus_at_measured_mix > diff.gpus.new_value) {
    text += say("Carried over from the old mix, it would be **{}{}**.", show::plural(diff.gpus_at_measured_mix, "GPU"),
                diff.cost_at_measured_mix
                    ? fmt::format(" for {} a month", show::money(diff.cost_at_measured_mix, diff.currency))
                    : "");
  }
  if (diff.freed_gpus > 0)
    text +=
        say("Of the GPUs no longer needed, {} are in service: that is freed capacity, and a saving only if they can be "
            "returned.",
            show::count(diff.freed_gpus));
  std::vector<Text> summary = {text};
  if (!breach.empty()) summary.push_back(say("**This fails the limit on cost**: {}.", breach));
  return summary;
}

/// Writes the report with at most so many rows in each part.
class DiffWriter {
 public:
  DiffWriter(const Diff& diff, size_t most) : diff_(diff), most_(most) {}

  Document write(const std::string& breach) {
    std::string id = folded(diff_.name).substr(0, 40);
    std::erase_if(id, [](char c) { return !is_alnum(c); });
    document_ = {.title = "Capacity plan change: " + clipped(diff_.name, 200),
                 .marker = "capplan-diff " + id,
                 .summary = diff_summary(diff_, breach),
                 .level = 4};
    if (!diff_.changed()) return std::move(document_);
    add_causes();
    add_remarks(diff_.dates, "Date");
    add_some_findings(diff_.findings, "New findings");
    add_some_findings(diff_.resolved, "Findings that are gone");
    add_details();
    return std::move(document_);
  }

 private:
  [[nodiscard]] std::string pool_name(const std::string& name) const { return diff_.has_pools ? name : ""; }

  void add_limited(Table table) {
    const size_t more = table.rows.size() - std::min(table.rows.size(), most_);
    table.rows.resize(table.rows.size() - more);
    document_.table(table);
    if (more > 0) document_.paragraph(say("The JSON has {} more.", show::count(more)));
  }

  void add_causes() {
    Table table{{"Pool", "Cause", "Old", "New", ">GPUs", ">Cost a month", ">Spend", ">Commitment"}};
    const bool priced = diff_.cost_per_month.change().has_value();
    BarChart chart{"From the old plan to the new", priced ? diff_.currency + " a month" : "GPUs"};
    const Moved& total = priced ? diff_.cost_per_month : diff_.gpus;
    const auto amount = [&](Maybe value) {
      return priced ? show::money(value, diff_.currency) : show::plural(value, "GPU");
    };
    double level = total.old_value.value_or(0);
    chart.bars.push_back({"Old", 0, level, amount(level), true});
    Maybe rest_gpus = 0.0;
    Maybe rest_cost = 0.0;
    Payments rest_paid;
    size_t rest = 0;
    const auto if_any = [&](Maybe Payments::* part, Maybe change) {
      const auto moves = [&](const Cause& cause) { return (cause.payments.*part).value_or(0) != 0; };
      return std::ranges::any_of(diff_.causes, moves) ? show::signed_money(change, diff_.currency) : "";
    };
    for (const Cause& cause : diff_.causes) {
      if (!has_effect(cause)) continue;
      if (table.rows.size() == most_) {
        rest_gpus = plus(rest_gpus, cause.gpus);
        rest_cost = plus(rest_cost, cause.cost_per_month);
        for (const auto part : kPayments) rest_paid.*part = plus(rest_paid.*part, cause.payments.*part);
        ++rest;
        continue;
      }
      const std::string cost = show::signed_money(cause.cost_per_month, diff_.currency);
      const auto [key, was, is] = step_cells(cause);
      table.add({pool_name(cause.pool), key, was, is, show::signed_count(cause.gpus), cost,
                 if_any(&Payments::spend, cause.payments.spend),
                 if_any(&Payments::commitment, cause.payments.commitment)});
      const double before = std::exchange(level, level + (priced ? cause.cost_per_month : cause.gpus).value_or(0));
      chart.bars.push_back({cause_name(cause), before, level, priced ? cost : show::signed_count(cause.gpus)});
    }
    if (table.rows.empty()) return;
    if (rest > 0)
      table.add({"", show::plural(rest, "more cause"), "", "", show::signed_count(rest_gpus),
                 show::signed_money(rest_cost, diff_.currency), if_any(&Payments::spend, rest_paid.spend),
                 if_any(&Payments::commitment, rest_paid.commitment)});
    const bool several = table.rows.size() > 1;
    if (several)
      table.add({"", say("**Total**"), "", "", show::signed_count(diff_.gpus.change()),
                 show::signed_money(diff_.cost_per_month.change(), diff_.currency),
                 if_any(&Payments::spend, diff_.spend.change()),
                 if_any(&Payments::commitment, diff_.commitment.change())});
    document_.table(table);
    if (several)
      document_.paragraph(
          "The changes are applied in this order, each on top of those above it. Another order would share the same "
          "total out differently.");
    chart.bars.push_back({"New", 0, total.new_value.value_or(0), amount(total.new_value), true});
    if (total.change() && rest == 0) document_.add(std::move(chart));
  }

  void add_remarks(const std::vector<Remark>& remarks, const std::string& header) {
    Table table{{"Pool", header, "Old", "New"}};
    const auto side = [](const std::string& text) { return text.empty() ? "none" : clipped(text, 300); };
    for (const Remark& remark : remarks)
      table.add({pool_name(remark.pool), clipped(remark.what, 200), side(remark.old_text), side(remark.new_text)});
    add_limited(std::move(table));
  }

  void add_some_findings(const Findings& findings, const std::string& heading) {
    const size_t shown = std::min(findings.size(), most_);
    add_findings(document_, {findings.begin(), findings.begin() + shown}, diff_.has_pools, heading);
    if (shown < findings.size())
      document_.paragraph(say("The JSON has {} more.", show::count(findings.size() - shown)));
  }

  void add_details() {
    std::vector<Remark> inputs;
    for (const Cause& cause : diff_.causes) {
      const auto add = [&](const KeyChange& change) {
        inputs.push_back({cause.pool, change.key, side_text(change, change.old_value), new_side_text(change)});
      };
      if (!has_effect(cause)) add(cause.change);
      for (const KeyChange& change : cause.with) add(change);
    }
    inputs.insert(inputs.end(), diff_.remarks.begin(), diff_.remarks.end());
    const std::string unchanged =
        fmt::format("{} unchanged{}", show::plural(diff_.unchanged_inputs, "input"),
                    diff_.has_pools && diff_.unchanged_pools > 0
                        ? fmt::format(", {} untouched", show::plural(diff_.unchanged_pools, "pool"))
                        : "");
    if (inputs.empty()) return document_.paragraph(unchanged + ".");
    document_.add(Fold{fmt::format("{}; {}", show::plural(inputs.size(), "other change"), unchanged)});
    add_remarks(inputs, "What");
  }

  const Diff& diff_;
  size_t most_;
  Document document_;
};

std::string diff_json(const Diff& diff, const std::string& breach) {
  const auto moved = [](const Moved& one) {
    return Json{
        {"old", exact_json(one.old_value)}, {"new", exact_json(one.new_value)}, {"change", exact_json(one.change())}};
  };
  const auto remark = [](const Remark& one) {
    return Json{{"pool", text_json(one.pool)},
                {"what", one.what},
                {"old", text_json(one.old_text)},
                {"new", text_json(one.new_text)}};
  };
  const auto weakened = [](const std::pair<std::string, KeyChange>& one) {
    Json json = {{"pool", one.first}};
    json.update(key_change_json(one.second));
    return json;
  };
  const auto cause = [](const Cause& one) {
    Json json = {{"pool", one.pool}};
    json.update(key_change_json(one.change));
    json.update({{"replicas", rounded_json(one.replicas)},
                 {"gpus", rounded_json(one.gpus)},
                 {"cost_per_month", exact_json(one.cost_per_month)},
                 {"bill_per_month", exact_json(one.payments.bill_per_month)},
                 {"spend", exact_json(one.payments.spend)},
                 {"commitment", exact_json(one.payments.commitment)},
                 {"next_commitment", exact_json(one.payments.next_commitment)},
                 {"with", list_json(one.with, [](const KeyChange& change) { return key_change_json(change); })}});
    return json;
  };
  Json body = {{"name", diff.name},
               {"currency", diff.currency},
               {"changed", diff.changed()},
               {"totals",
                {{"replicas", moved(diff.replicas)},
                 {"gpus", moved(diff.gpus)},
                 {"cost_per_month", moved(diff.cost_per_month)},
                 {"bill_per_month", moved(diff.bill_per_month)},
                 {"spend", moved(diff.spend)},
                 {"commitment", moved(diff.commitment)},
                 {"next_commitment", moved(diff.next_commitment)}}},
               {"at_old_mix",
                {{"gpus", rounded_json(diff.gpus_at_measured_mix)},
                 {"cost_per_month", rounded_json(diff.cost_at_measured_mix)}}},
               {"freed_gpus", diff.freed_gpus},
               {"breach", text_json(breach)},
               {"causes", list_json(diff.causes, cause)},
               {"weakened", list_json(diff.weakened, weakened)},
               {"dates", list_json(diff.dates, remark)},
               {"other_changes", list_json(diff.remarks, remark)},
               {"unchanged_inputs", diff.unchanged_inputs},
               {"resolved_findings", findings_json(diff.resolved)}};
  return format_json_document("diff", std::move(body), diff.findings);
}

}  // namespace

Report diff_report(const Diff& diff, const std::string& breach) {
  Document document;
  for (size_t most = 128; most > 0; most /= 2) {
    document = DiffWriter(diff, most).write(breach);
    if (markdown_of(document).size() <= kLongestComment) break;
  }
  const std::string less = diff.weakened.empty() ? "" : "; the plan promises less";
  return {std::move(document), diff_json(diff, breach),
          diff_sentence(diff) + less + (breach.empty() ? "" : "; " + breach), diff.findings};
}

}  // namespace capplan
